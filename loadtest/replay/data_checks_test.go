package replay

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestVideosInTheWrongUnitAreRefused(t *testing.T) {
	check := func(videos, views, want string) {
		t.Helper()
		_, err := loadViews(folder(t, "videos.csv", "video_id,duration_ms,mean_play_ms,size_bytes\n"+videos,
			"views.csv", "video_id,play_ms\n"+views))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q and %q: %v, want %q", videos, views, err, want)
		}
	}
	const video, views = "1,9200,6300,1700000\n", "1,0\n1,0\n1,4000\n1,500000\n1,3000\n"
	check(video, views, "")
	check("1,9.2,6.3,1700000\n", views, "videos.csv:2: duration_ms: 9.2 is not the length of a video")
	check(video+"2,240,200,30000000\n", views, "videos.csv:3: size_bytes: 30000000 in 240 ms is 1e+06 kbit/s")
	check("1,9200000,6300000,1700000\n", views, "videos.csv:2: size_bytes:")
	check("1,9200,6300,1700\n", views, "videos.csv:2: size_bytes: 1700 in 9200 ms is 1.48 kbit/s")
	check("1,9200,6.3,1700000\n", views, "videos.csv: mean_play_ms: is typically 0.00068 times")
	check(video, "1,0\n1,4\n1,3.2\n", "views.csv: play_ms: is typically")
	check(video, "1,0\n1,4000000\n1,3200000\n", "views.csv: play_ms: is typically")
}

func TestTracesInTheWrongUnitAreRefused(t *testing.T) {
	check := func(seconds, mbps float64, want string) {
		t.Helper()
		text := "trace,t_s,dur_s,mbps\n"
		for row := range 30 {
			text += fmt.Sprintf("a,%v,%v,%v\n", float64(row)*seconds, seconds, mbps*float64(1+row%5))
		}
		_, err := readTraces(filepath.Join(folder(t, "a.csv", text), "a.csv"))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("rows of %v s at %v Mbit/s: %v, want %q", seconds, mbps, err, want)
		}
	}
	check(1, 400, "")
	check(60, 1.2, "")
	check(1, 1200, "a.csv:6: mbps: 6000 is more than any viewer's link gives")
	check(1000, 1.2, "is it in milliseconds?")
}
