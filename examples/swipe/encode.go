package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
)

// recipe describes a made-up clip, in HLS at a bitrate, its half and its quarter.
type recipe struct {
	id, title, creator      string
	meanWatchMs             float64
	seconds, segmentSeconds int
	height                  int     // of the best rendition, in pixels
	kbps                    float64 // of the best rendition's picture
	picture                 picture
	pitchHz                 float64 // of its tune, or 0 for no sound
}

// phoneHeight is low so that the clips are quick to make.
const phoneHeight = 640

// drawRecipes gives the same each time: 6 to 20 s long, at about 2 Mbit/s. Longer clips hold viewers longer.
func drawRecipes(count, height int) []recipe {
	moods := []string{"Slow", "Neon", "Midnight", "Liquid", "Electric", "Velvet", "Paper"}
	things := []string{"tide", "bloom", "aurora", "lava", "spiral", "dunes"}
	creators := []string{"loops", "colour.lab", "sine_waves", "pixel.soup", "afterglow"}
	rng := rand.New(rand.NewPCG(1, 1))
	recipes := make([]recipe, count)
	for i := range recipes {
		seconds := 6 + rng.IntN(15)
		recipes[i] = recipe{
			id:          fmt.Sprint("clip-", i+1),
			title:       moods[i%len(moods)] + " " + things[i%len(things)],
			creator:     creators[i%len(creators)],
			meanWatchMs: math.Round(55 * math.Sqrt(1000*float64(seconds)) * math.Exp(0.4*rng.NormFloat64())),
			seconds:     seconds, segmentSeconds: 2, height: height,
			kbps:    40 * math.Round(50*math.Exp(0.45*rng.NormFloat64())),
			picture: picture{pattern: i % len(patterns), hue: rng.Float64()},
			pitchHz: 220 * math.Exp2(float64(i*5%12)/12),
		}
	}
	return recipes
}

// picture is a moving pattern in a range of colours.
type picture struct {
	pattern int
	hue     float64 // from 0 to 1
}

// patterns are ffmpeg expressions in a point's place (u, v), its distance from the middle (r) and its angle (a).
// They loop without a jump, since the phase (p) makes whole turns.
var patterns = strings.Fields(`
	sin({u}*5+sin({v}*7+{p})*1.3)+sin({v}*9-{p})
	1.4*sin({r}*16-{p}+0.9*sin({a}*6))
	sin({u}*9+2*sin({v}*4+{p}))*0.7+{v}*4
	sin({u}*8+{p})+sin({v}*7-{p})+sin({r}*11+{p})
	1.5*sin({a}*3+{r}*15-{p})*min(1,{r}*7)
	1.3*sin({v}*17+2.2*sin({u}*6+{v}*3+{p}))+{u}*2`)

// filter draws the picture small, since an expression is slow to work out for each pixel.
func (p picture) filter(seconds, height int) string {
	const u, v = "((X-W/2)/H)", "(Y/H-0.5)"
	field := strings.NewReplacer(
		"{u}", u, "{v}", v, "{r}", "hypot("+u+","+v+")", "{a}", "atan2("+v+","+u+")",
		"{p}", fmt.Sprintf("(2*PI*T*%d/%d)", seconds/3, seconds),
	).Replace(patterns[p.pattern])
	channel := func(turns float64) string {
		return fmt.Sprintf("'135+115*sin(p(X,Y)/80+%.3f)'", 6.283*(p.hue+turns))
	}
	return fmt.Sprintf("nullsrc=s=%dx%d:r=%d:d=%d", widthOf(height/8), height/8, framesPerSecond, seconds) +
		fmt.Sprintf(",format=gray,geq='clip(128+42*(%s),0,255)'", field) +
		fmt.Sprintf(",format=gbrp,geq=r=%s:g=%s:b=%s", channel(0), channel(0.2), channel(0.42))
}

const framesPerSecond = 24

// widthOf gives an even width for an upright picture.
func widthOf(height int) int { return max(2, height*9/32*2) }

// tune is an ffmpeg source that plucks the notes of a major chord, three a second.
func (r *recipe) tune() string {
	return fmt.Sprintf("aevalsrc='0.2*sin(2*PI*%.0f*(1+floor(mod(3*t,3))/4)*mod(t,1/3))*exp(-14*mod(t,1/3))':s=24000:d=%d",
		r.pitchHz, r.seconds)
}

// ffmpegArgs make the clip in the working folder. The pictures are simple, so filler brings each rendition up to its
// bitrate.
func (r *recipe) ffmpegArgs() []string {
	graph := r.picture.filter(r.seconds, r.height) + ",split=3[in0][in1][in2]"
	if r.pitchHz > 0 {
		graph += ";" + r.tune() + ",asplit=3[sound0][sound1][sound2]"
	}
	var outputs string
	var variants []string
	for i, name := range []string{"high", "medium", "low"} {
		height, kbps := r.height*[]int{10, 6, 3}[i]/10, r.kbps/float64(int(1)<<i)
		graph += fmt.Sprintf(";[in%d]scale=%d:%d,format=yuv420p[out%[1]d]", i, widthOf(height), height/2*2)
		outputs += fmt.Sprintf(" -map [out%d] -b:v:%[1]d %.0fk -maxrate:v:%[1]d %.0[2]fk -bufsize:v:%[1]d %.0[3]fk",
			i, kbps, kbps/10)
		variant := fmt.Sprintf("v:%d,name:%s", i, name)
		if r.pitchHz > 0 {
			outputs += fmt.Sprintf(" -map [sound%d] -c:a aac -aac_coder fast -b:a 32k", i)
			variant += fmt.Sprint(",a:", i)
		}
		variants = append(variants, variant)
	}
	args := []string{"-filter_complex", graph, "-var_stream_map", strings.Join(variants, " ")}
	return append(args, strings.Fields(outputs+fmt.Sprintf(`
		-nostdin -loglevel error -c:v libx264 -preset ultrafast -x264-params filler=1 -g %d -sc_threshold 0
		-f hls -hls_time %d -hls_playlist_type vod -hls_segment_type fmp4 -master_pl_name master.m3u8
		-hls_segment_filename %%v-%%d.m4s %%v.m3u8`, r.segmentSeconds*framesPerSecond, r.segmentSeconds))...)
}

// makeClips encodes those that a folder does not have yet, and measures them all.
func makeClips(ctx context.Context, recipes []recipe, dir string) ([]*clip, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	clips := make([]*clip, len(recipes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, r := range recipes {
		group.Go(func() error {
			folder, err := r.encode(ctx, dir)
			if err != nil {
				return err
			}
			if clips[i], err = inspectClip(ctx, dir, r.id, folder+"/master.m3u8"); err != nil {
				return err
			}
			clips[i].title, clips[i].creator, clips[i].meanWatchMs = r.title, r.creator, r.meanWatchMs
			return nil
		})
	}
	return clips, group.Wait()
}

// encode names a clip's folder after its recipe, and only when it is whole.
func (r *recipe) encode(ctx context.Context, dir string) (folder string, err error) {
	args := r.ffmpegArgs()
	folder = fmt.Sprintf("%s-%.6x", r.id, sha256.Sum256([]byte(strings.Join(args, " "))))
	if _, err := os.Stat(filepath.Join(dir, folder)); err == nil {
		return folder, nil
	}
	scratch, err := os.MkdirTemp(dir, "unfinished")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err := runIn(ctx, scratch, "ffmpeg", args...); err != nil {
		return "", err
	}
	return folder, os.Rename(scratch, filepath.Join(dir, folder))
}
