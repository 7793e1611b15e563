package media_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feedfit/loadtest/valkeytest"
	"feedfit/playback/media"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder writes some files. A number stands for that many bytes.
func folder(t *testing.T, files map[string]any) string {
	dir := t.TempDir()
	for name, content := range files {
		text, ok := content.(string)
		if !ok {
			text = strings.Repeat("x", content.(int))
		}
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func inspect(t *testing.T, locations ...string) *media.Video {
	t.Helper()
	video, err := media.Inspect(t.Context(), locations...)
	must(t, err)
	return video
}

func checkWarnings(t *testing.T, video *media.Video, want ...string) {
	t.Helper()
	if len(video.Warnings) != len(want) {
		t.Fatalf("warnings are %q, want %q", video.Warnings, want)
	}
	for i := range want {
		if !strings.Contains(video.Warnings[i], want[i]) {
			t.Errorf("warning %q lacks %q", video.Warnings[i], want[i])
		}
	}
}

func checkRefusal(t *testing.T, want string, locations ...string) {
	t.Helper()
	if _, err := media.Inspect(t.Context(), locations...); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%v gave %v, want %q", locations, err, want)
	}
}

const (
	header = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n"
	end    = "#EXT-X-ENDLIST\n"
	master = `#EXTM3U
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="dubbed",URI="absent.m3u8"
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="original",DEFAULT=YES,URI="sound.m3u8"
#EXT-X-STREAM-INF:BANDWIDTH=900000,CODECS="avc1.42c01e,mp4a.40.2",AUDIO="a"
low/index.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=3000000,CODECS="avc1.42c01e,mp4a.40.2",AUDIO="a"
high%20rate.m3u8?token=1
#EXT-X-STREAM-INF:BANDWIDTH=70000,CODECS="mp4a.40.2",AUDIO="a"
sound.m3u8
`
	low  = header + "#EXT-X-MAP:URI=\"init.mp4\"\n#EXTINF:2,\n0.m4s\n#EXTINF:2,\n1.m4s\n#EXTINF:1,\n2.m4s\n" + end
	high = header + "#EXTINF:2,\n#EXT-X-BYTERANGE:600000@0\nall.ts\n#EXTINF:2,\n#EXT-X-BYTERANGE:500000\nall.ts\n" +
		"#EXTINF:1,\n#EXT-X-BYTERANGE:150000\nall.ts\n" + end
	sound = header + "#EXTINF:2.5,\na.aac\n#EXTINF:2.5,\na.aac\n" + end
)

func ladder() map[string]any {
	return map[string]any{
		"master.m3u8": master, "low/index.m3u8": low, "high rate.m3u8": high, "sound.m3u8": sound,
		"low/init.mp4": 1000, "low/0.m4s": 149_000, "low/1.m4s": 70_000, "low/2.m4s": 30_000, "a.aac": 20_000,
	}
}

func TestAPlaylistIsMeasuredWithItsSound(t *testing.T) {
	dir := folder(t, ladder())
	server := httptest.NewServer(http.FileServerFS(os.DirFS(dir)))
	defer server.Close()
	moved := httptest.NewServer(http.RedirectHandler(server.URL+"/master.m3u8", http.StatusFound))
	defer moved.Close()
	start := int64(len(master) + len(sound) + 20_000)
	want := &media.Video{Format: media.HLS, DurationMs: 5000, SegmentMs: 2000, Renditions: []media.Rendition{
		{SizeBytes: 1_290_000, Kbps: 2064, StartBytes: start + int64(len(high)) + 600_000},
		{SizeBytes: 290_000, Kbps: 464, StartBytes: start + int64(len(low)) + 150_000},
	}}
	for _, location := range []string{filepath.Join(dir, "master.m3u8"), server.URL + "/master.m3u8", moved.URL} {
		got := inspect(t, location)
		got.Renditions[0].Location, got.Renditions[1].Location = "", ""
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", location, diff)
		}
	}
}

func TestAPlaylistAsAnEditorSavesItGivesTheSameSizes(t *testing.T) {
	files := ladder()
	for name, content := range files {
		if text, ok := content.(string); ok {
			files[name] = "\ufeff" + strings.TrimSpace(strings.ReplaceAll(text, "\n", " \r\n\r\n"))
		}
	}
	got := inspect(t, filepath.Join(folder(t, files), "master.m3u8"))
	if got.DurationMs != 5000 || got.Renditions[0].SizeBytes != 1_290_000 || got.Renditions[1].SizeBytes != 290_000 {
		t.Errorf("%+v", got)
	}
}

func TestPlaylistsThatWillHurtAreNamed(t *testing.T) {
	check := func(playlist string, want ...string) *media.Video {
		t.Helper()
		files := ladder()
		files["it.m3u8"] = playlist
		video := inspect(t, filepath.Join(folder(t, files), "it.m3u8"))
		checkWarnings(t, video, want...)
		return video
	}
	check(header+"#EXTINF:6,\na.aac\n"+end, "segments last 6.0 s")
	check(high, "the lightest rendition takes 2000 kbit/s")
	check(header+"#EXT-X-START:TIME-OFFSET=1\n#EXTINF:2,\na.aac\n"+end, "EXT-X-START")
	check(strings.Replace(master, "3000000", "1000000", 1), "states a peak of 1000 kbit/s and averages 2064")
	check(strings.Replace(master, "avc1", "hvc1", 1), `"hvc1"`)
	check(strings.Replace(master, `CODECS="avc1.42c01e,mp4a.40.2",`, "", 1), "states no CODECS")

	live := check(header+"#EXTINF:2,\ngone.ts\n"+strings.Repeat("#EXTINF:2,\na.aac\n", 3), "live stream")
	if r := live.Renditions[0]; !live.Live || live.DurationMs != 0 || r.SizeBytes != 0 || r.Kbps != 80 {
		t.Errorf("%+v", live)
	}
}

func TestALongLadderKeepsItsEnds(t *testing.T) {
	files, text := map[string]any{}, "#EXTM3U\n"
	for _, kbps := range []int{100, 200, 400, 410, 800, 1600, 3200, 6400, 12800} {
		text += fmt.Sprintf("#EXT-X-STREAM-INF:BANDWIDTH=%d000\n%[1]d.m3u8\n", kbps)
		files[fmt.Sprint(kbps, ".m3u8")] = fmt.Sprintf("%s#EXTINF:1,\n#EXT-X-BYTERANGE:%d@0\na.ts\n%s", header, 125*kbps, end)
	}
	files["master.m3u8"] = text
	video := inspect(t, filepath.Join(folder(t, files), "master.m3u8"))
	checkWarnings(t, video, "410.m3u8 is left out")
	if len(video.Renditions) != 8 || math.Abs(video.Worth(video.Renditions[2])-0.81) > 1e-9 {
		t.Errorf("%+v", video)
	}
}

func TestWhatIsNotAVideoIsRefusedWithItsCause(t *testing.T) {
	dir := folder(t, map[string]any{
		"empty": "", "page": "<!doctype html>", "bare": "#EXTM3U\n", "lost": low, "a.aac": 1,
		"loop":     "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nloop\n",
		"radio":    "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1,CODECS=\"mp4a.40.2\"\nlost\n",
		"negative": header + "#EXTINF:-1,\na.aac\n" + end, "huge": header + strings.Repeat("#\n", 1<<20),
	})
	for name, want := range map[string]string{
		"empty": "neither an MP4", "page": "neither an MP4", "bare": "no variants or segments", "lost": "no such file",
		"loop": "where segments belong", "radio": "no video", "negative": "not above 0", "huge": "may have 1048576 bytes",
		"absent": "no such file", ".": "not a file",
	} {
		checkRefusal(t, want, filepath.Join(dir, name))
	}
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	checkRefusal(t, "404", server.URL)
}

// encode makes an MP4 of 6 s with sound, unless the options say otherwise.
func encode(t *testing.T, options string) string {
	return ffmpeg(t, `-f lavfi -i testsrc2=s=96x160:r=25:d=6,noise=alls=40:allf=t
		-f lavfi -i sine=d=6 -c:v libx264 -preset ultrafast -bf 2 -g 25 -b:v 500k `+options)
}

func ffmpeg(t *testing.T, options string) string {
	path, args := filepath.Join(t.TempDir(), "clip.mp4"), strings.Fields("-nostdin -loglevel error "+options)
	if output, err := exec.CommandContext(t.Context(), valkeytest.Program(t, "ffmpeg"), append(args, path)...).
		CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return path
}

// firstSecondEnds asks ffprobe where the packets of a file's first second end.
func firstSecondEnds(t *testing.T, path string) (end float64) {
	listing, err := exec.CommandContext(t.Context(), valkeytest.Program(t, "ffprobe"),
		"-v", "error", "-ignore_editlist", "1",
		"-show_entries", "packet=dts_time,size,pos", "-of", "csv=p=0", path).Output()
	must(t, err)
	for line := range strings.FieldsSeq(string(listing)) {
		var figures [3]float64
		for i, cell := range strings.Split(line, ",")[:3] {
			figures[i], _ = strconv.ParseFloat(cell, 64)
		}
		if figures[0] < 1 {
			end = max(end, figures[1]+figures[2])
		}
	}
	return end
}

func TestMP4sAreMeasured(t *testing.T) {
	for options, warnings := range map[string][]string{
		"-movflags +faststart":               nil,
		"-movflags frag_keyframe":            nil,
		"-movflags +faststart -c:a mp3":      {`"mp4a.6b"`},
		"-movflags +faststart -an":           nil,
		"-movflags frag_keyframe+empty_moov": nil,
		"":                                   {"index at its end"},
		"-movflags +faststart -c:a ac3":      {`"ac-3"`},
		"-movflags +faststart -chunk_duration 9000000 -map 1 -map 0": {"not interleaved"},
	} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			path := encode(t, options)
			video := inspect(t, path)
			checkWarnings(t, video, warnings...)
			info, err := os.Stat(path)
			must(t, err)
			r, wantStart := video.Renditions[0], firstSecondEnds(t, path)
			if math.Abs(video.DurationMs-6000) > 150 || r.SizeBytes != info.Size() || video.SegmentMs != 1000 ||
				math.Abs(r.Kbps*video.DurationMs/8/float64(info.Size())-1) > 0.01 ||
				math.Abs(float64(r.StartBytes)/wantStart-1) > 0.1 {
				t.Errorf("%+v, want %d bytes and a start of %.0f", video, info.Size(), wantStart)
			}
		})
	}
}

func TestEditListsAreHeeded(t *testing.T) {
	t.Parallel()
	whole := inspect(t, encode(t, "-g 250 -movflags +faststart")).Renditions[0]
	trimmed := inspect(t, ffmpeg(t, "-ss 2 -i "+encode(t, "-g 250")+" -c copy -movflags +faststart"))
	if got := trimmed.Renditions[0].StartBytes; math.Abs(trimmed.DurationMs-4000) > 100 || got < whole.StartBytes*5/4 {
		t.Errorf("%+v, where untrimmed it is %+v", trimmed, whole)
	}
	checkWarnings(t, inspect(t, encode(t, "-af asetpts=PTS+1/TB -movflags +faststart")), "out of step")
}

func TestMP4sAreRenditionsOfOneVideoOrRefused(t *testing.T) {
	t.Parallel()
	light, heavy := encode(t, "-b:v 100k -movflags +faststart"), encode(t, "-movflags +faststart")
	video := inspect(t, light, heavy, light)
	if len(video.Renditions) != 2 || video.Renditions[0].Location != heavy {
		t.Errorf("%+v", video)
	}
	checkRefusal(t, "not renditions of one video", heavy, encode(t, "-t 2"))
	checkRefusal(t, "different formats", heavy, filepath.Join(folder(t, ladder()), "master.m3u8"))
	checkRefusal(t, "no video", encode(t, "-vn"))
}

func TestAnMP4OnAServerIsMeasuredAlike(t *testing.T) {
	t.Parallel()
	path := encode(t, "")
	want := inspect(t, path).Renditions[0]
	for _, ranges := range []bool{true, false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !ranges {
				r.Header.Del("Range")
			}
			http.ServeFile(w, r, path)
		}))
		video := inspect(t, server.URL)
		server.Close()
		if want.Location = server.URL; video.Renditions[0] != want {
			t.Errorf("%+v, want %+v", video.Renditions[0], want)
		}
		if warned := strings.Contains(fmt.Sprint(video.Warnings), "ignores range"); warned == ranges {
			t.Errorf("with ranges %v: %q", ranges, video.Warnings)
		}
	}
}

func TestADamagedMP4GivesAnErrorOrSaneFigures(t *testing.T) {
	t.Parallel()
	whole, err := os.ReadFile(encode(t, "-t 1 -b:v 50k -movflags +faststart"))
	must(t, err)
	path := filepath.Join(t.TempDir(), "damaged.mp4")
	must(t, os.WriteFile(path, whole[:len(whole)-100], 0o600))
	checkRefusal(t, "cut short", path)

	rng, indexEnd := rand.New(rand.NewPCG(1, 1)), bytes.Index(whole, []byte("mdat"))
	for range 300 {
		damaged := bytes.Clone(whole)
		for range 3 {
			damaged[rng.IntN(indexEnd)] = byte(rng.Uint32())
		}
		must(t, os.WriteFile(path, damaged, 0o600))
		video, err := media.Inspect(t.Context(), path)
		if err != nil {
			continue
		}
		if r := video.Renditions[0]; !(video.DurationMs >= 1 && r.Kbps >= 1) || r.StartBytes > r.SizeBytes {
			t.Errorf("%+v", video)
		}
	}
}
