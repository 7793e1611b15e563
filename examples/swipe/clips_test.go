package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestNoClipComesAgainSoonerThanItMust(t *testing.T) {
	for count, wantGap := range map[int]int{offerLength + repeatGap: repeatGap, 10: 5, 3: 1, 1: 0} {
		clips := make([]*clip, count)
		for i := range clips {
			clips[i] = &clip{id: fmt.Sprint(i), meanWatchMs: float64(i)}
		}
		var asked listRequest
		for ; asked.Number < 50; asked.Number++ {
			offer := recommend(clips, &asked)
			if len(offer) == 0 {
				t.Fatalf("no offer from %d clips", count)
			}
			for _, c := range offer[:min(len(offer), listLength)] {
				if slices.Contains(asked.Listed[max(0, len(asked.Listed)-wantGap):], c.id) {
					t.Fatalf("of %d clips, %s comes again after %v", count, c.id, asked.Listed)
				}
				asked.Listed = append(asked.Listed, c.id)
			}
		}
	}
}

func TestAFoldersFilesAreGroupedIntoVideos(t *testing.T) {
	dir := fstest.MapFS{}
	for _, name := range strings.Fields(`a.mp4 B.MOV notes.txt ._a.mp4 .trash/c.mp4 ladder/hd.mp4 ladder/sd.mp4
		hls/low/index.m3u8 hls/low/init.mp4 hls/high.m3u8 single/index.m3u8 single/init.mp4`) {
		dir[name] = &fstest.MapFile{}
	}
	dir["hls/main.m3u8"] = &fstest.MapFile{Data: []byte("#EXT-X-STREAM-INF:")}
	got, err := findVideos(dir)
	want := []foundVideo{
		{"hls/main.m3u8", []string{"hls/main.m3u8"}}, {"single/index.m3u8", []string{"single/index.m3u8"}},
		{"B.MOV", []string{"B.MOV"}}, {"a.mp4", []string{"a.mp4"}}, {"ladder", []string{"ladder/hd.mp4", "ladder/sd.mp4"}},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(foundVideo{})); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestOnlyAFoldersReadableVideosAreListedAndServed(t *testing.T) {
	dir := t.TempDir()
	if _, err := loadClips(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "has no MP4 or HLS") {
		t.Errorf("an empty folder gave %v", err)
	}
	for name, text := range map[string]string{
		"50% #1?.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.ts\n#EXT-X-ENDLIST\n",
		"a.ts":         "media", "broken.mp4": "<html>", "notes.txt": "private",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	clips, err := loadClips(t.Context(), dir)
	if err != nil || len(clips) != 1 {
		t.Fatal(clips, err)
	}
	routes := newSite("", &url.URL{}, dir, clips, nil).routes()
	for file, want := range map[string]int{clips[0].playlist: http.StatusOK, "notes.txt": 404, "": 404} {
		answer := httptest.NewRecorder()
		routes.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/viewers/a/media/"+file, nil))
		if answer.Code != want {
			t.Errorf("%q gave %d", file, answer.Code)
		}
	}
}
