//go:build !race

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"feedfit/playback"
	"feedfit/playback/session"
)

// formats are the folders of one ordinary encode of 30 s: three renditions of variable bitrate, with B-frames and
// sound. In HLS, its sound is in a track apart.
var formats = []string{"mp4", "hls-2", "hls-4", "hls-6"}

// ordinaryMaster states only peaks, as many do.
const ordinaryMaster = `#EXTM3U
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="sound",DEFAULT=YES,URI="sound.m3u8"
#EXT-X-STREAM-INF:BANDWIDTH=2600000,CODECS="avc1.4d400a,mp4a.40.2",AUDIO="a"
high.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=1400000,CODECS="avc1.4d400a,mp4a.40.2",AUDIO="a"
medium.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=900000,CODECS="avc1.4d400a,mp4a.40.2",AUDIO="a"
low.m3u8
`

func pathsOf(format string) []string {
	if format == "mp4" {
		return []string{"mp4/high.mp4", "mp4/medium.mp4", "mp4/low.mp4"}
	}
	return []string{format + "/master.m3u8"}
}

// makeFixedMedia writes what clients/web/test/helpers.js describes.
func makeFixedMedia(ctx context.Context, dir string) error {
	for id, seconds := range map[string]int{"long": 20, "short": 2} {
		r := recipe{id: id, seconds: seconds, segmentSeconds: 1, height: tinyHeight, kbps: 2000}
		folder, err := r.encode(ctx, dir)
		if err == nil {
			err = os.Rename(filepath.Join(dir, folder), filepath.Join(dir, id))
		}
		if err != nil {
			return err
		}
	}
	for _, folder := range append(formats, "odd") {
		if err := os.Mkdir(filepath.Join(dir, folder), 0o750); err != nil {
			return err
		}
	}
	const x264 = "-c:v libx264 -preset ultrafast -bf 2 -g 48 -sc_threshold 0 -c:a copy -movflags +faststart"
	const source = "testsrc2=s=72x128:r=24:d=30,noise=alls=30:allf=t,noise=alls=60:allf=t:enable='lt(mod(t,7),3)'"
	commands := []string{
		"-f lavfi -i sine=d=30 -c:a aac -aac_coder fast -b:a 48k odd/sound.mp4",
		fmt.Sprintf("-f lavfi -i %s -i odd/sound.mp4 %s -qp 16 mp4/high.mp4 %[2]s -qp 32 mp4/medium.mp4 "+
			"%[2]s -qp 39 mp4/low.mp4", source, x264),
		`-i mp4/low.mp4 -t 4 -c copy odd/index-last.mp4 -t 4 -c copy -movflags frag_keyframe+empty_moov odd/fragmented.mp4
			-t 4 -c copy -an -movflags +faststart odd/silent.mp4 -t 4 -c copy odd/quicktime.mov
			-t 4 -c copy -f hls -hls_time 2 -hls_playlist_type vod odd/muxed.m3u8
			-t 1 -c:v mpeg4 odd/unsupported.mp4 -frames:v 1 odd/image.png`,
		"-ss 0.9 -i mp4/low.mp4 -t 4 -c copy odd/trimmed.mp4",
	}
	for _, format := range formats[1:] {
		commands = append(commands, fmt.Sprintf(`-i mp4/high.mp4 -i mp4/medium.mp4 -i mp4/low.mp4 -c copy -f hls
			-map 0:v -map 1:v -map 2:v -map 0:a -hls_time %s -hls_playlist_type vod -hls_segment_type fmp4 -var_stream_map
			v:0,name:high|v:1,name:medium|v:2,name:low|a:0,name:sound -hls_segment_filename %s/%%v-%%d.m4s %[2]s/%%v.m3u8`,
			strings.TrimPrefix(format, "hls-"), format))
		if err := os.WriteFile(filepath.Join(dir, format, "master.m3u8"), []byte(ordinaryMaster), 0o600); err != nil {
			return err
		}
	}
	for _, command := range commands {
		args := strings.Fields("-nostdin -loglevel error " + command)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "|", " ")
		}
		if err := runIn(ctx, dir, "ffmpeg", args...); err != nil {
			return err
		}
	}
	return nil
}

// newFixtures serves what clients/web/test/helpers.js describes.
func newFixtures(t testing.TB) *http.ServeMux {
	s := newTestSite(t, "long/master.m3u8")
	mux := withTests(s)
	for _, format := range formats {
		routes := http.StripPrefix("/"+format, newTestSite(t, pathsOf(format)...).routes())
		mux.Handle("POST /"+format+"/", routes)
	}
	mux.HandleFunc("GET /served/{manner}/{file...}", serveInAManner)
	mux.HandleFunc("GET /catalogue", func(w http.ResponseWriter, _ *http.Request) {
		var settings []json.RawMessage
		if catalogue, err := playback.LoadCatalogue(""); err == nil {
			for _, treatment := range catalogue.Treatments {
				settings = append(settings, treatment.Settings())
			}
		}
		writeJSON(w, settings)
	})
	log := &reportLog{feedfit: s.reports, byName: map[string][]loggedReport{}}
	mux.HandleFunc("POST /reports/{name}", log.take)
	mux.HandleFunc("GET /reports/{name}", log.show)
	return mux
}

// serveInAManner serves the fixed media with no throttle, as some servers do.
func serveInAManner(w http.ResponseWriter, r *http.Request) {
	manner, name := r.PathValue("manner"), r.PathValue("file")
	if manner == "nameless" {
		name = "mp4/high.mp4"
	}
	content, err := os.ReadFile(filepath.Join(scratch.dir, filepath.FromSlash(path.Clean("/"+name))))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	if path.Ext(name) == ".m3u8" {
		_, _ = io.WriteString(w, playlistInAManner(string(content), manner))
		return
	}
	switch status, _ := strconv.Atoi(manner); {
	case status > 0:
		http.Error(w, strings.Repeat("An error page. ", 300), status)
		return
	case manner == "cacheable":
		w.Header().Set("Cache-Control", "max-age=3600")
	case manner == "whole":
		r.Header.Del("Range")
	case manner == "cut":
		content = content[:len(content)/50]
	case manner == "junk":
		content = bytes.Repeat([]byte("<p>Sign in to use this network."), 300)
	case manner == "blank" && !strings.Contains(name, "init"):
		clear(content[bytes.Index(content, []byte("mdat"))+4:])
	case manner == "nameless":
		w = &throttledWriter{w, &throttle{began: time.Now(), link: session.Steady(8000)}, r.Context(), 0}
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// playlistInAManner starts a playlist late, or makes it live from the Unix millisecond that the manner names.
func playlistInAManner(text, manner string) string {
	if manner == "late" {
		return strings.Replace(text, "#EXTM3U\n", "#EXTM3U\n#EXT-X-START:TIME-OFFSET=25\n", 1)
	}
	since, live := strings.CutPrefix(manner, "live-")
	if !live || !strings.Contains(text, "#EXTINF") {
		return text
	}
	sinceMs, _ := strconv.ParseInt(since, 10, 64)
	parts := strings.Split(strings.TrimSuffix(text, "#EXT-X-ENDLIST\n"), "#EXTINF")
	const window = 6
	first := min(int(time.Since(time.UnixMilli(sinceMs)).Seconds()), len(parts)-1-window)
	header := strings.NewReplacer("#EXT-X-PLAYLIST-TYPE:VOD\n", "", "SEQUENCE:0", fmt.Sprint("SEQUENCE:", first))
	return header.Replace(parts[0]) + "#EXTINF" + strings.Join(parts[1+first:1+first+window], "#EXTINF")
}

// reportLog stands in front of feedfit's /report, and keeps what passes.
type reportLog struct {
	feedfit http.Handler

	mu     sync.Mutex
	byName map[string][]loggedReport
}

type loggedReport struct {
	AtMs    int64           `json:"atMs"`
	Body    json.RawMessage `json:"body"`
	Status  int             `json:"status"`
	Receipt json.RawMessage `json:"receipt"`
}

// take passes a report on, unless the query's next fail value gives a status to answer with. 0 is a broken answer.
func (l *reportLog) take(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	name, failures := r.PathValue("name"), r.URL.Query()["fail"]
	body, _ := io.ReadAll(r.Body)
	logged := loggedReport{AtMs: time.Now().UnixMilli(), Body: body}
	if n := len(l.byName[name]); n < len(failures) {
		logged.Status, _ = strconv.Atoi(failures[n])
	} else {
		answer := httptest.NewRecorder()
		l.feedfit.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/report", bytes.NewReader(body)))
		logged.Status, logged.Receipt = answer.Code, answer.Body.Bytes()
	}
	l.byName[name] = append(l.byName[name], logged)
	if logged.Status == 0 {
		// Chromium itself repeats a request that gets no bytes at all on a reused connection.
		w.Header().Set("Content-Length", "1")
		return
	}
	if logged.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "3")
	}
	w.WriteHeader(logged.Status)
}

func (l *reportLog) show(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	writeJSON(w, append([]loggedReport{}, l.byName[r.PathValue("name")]...))
}
