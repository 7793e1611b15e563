package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestInspectPrintsARequestThatTheServiceTakes(t *testing.T) {
	t.Parallel()
	dir, master := filepath.Join(t.TempDir(), "clip-7"), "#EXTM3U\n"
	for _, kbps := range []int{600, 1200} {
		master += fmt.Sprintf("#EXT-X-STREAM-INF:BANDWIDTH=%d000\n%[1]d/index.m3u8\n", kbps)
		segment := fmt.Sprintf("#EXTINF:5,\n#EXT-X-BYTERANGE:%d\nall.ts\n", 625*kbps)
		playlist := "#EXTM3U\n#EXT-X-TARGETDURATION:5\n" + strings.Repeat(segment, 4) + "#EXT-X-ENDLIST\n"
		must(t, os.MkdirAll(filepath.Join(dir, fmt.Sprint(kbps)), 0o750))
		must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(kbps), "index.m3u8"), []byte(playlist), 0o600))
	}
	must(t, os.WriteFile(filepath.Join(dir, "master.m3u8"), []byte(master), 0o600))

	var out, warnings strings.Builder
	must(t, execute(t.Context(), &out, &warnings, "inspect", filepath.Join(dir, "master.m3u8")))
	const want = `{"player":{"segment_ms":5000,"picks":"each_segment"},"candidates":[{"id":"clip-7/master","score":12,` +
		`"duration_ms":20000,"renditions":[` +
		`{"id":"1200/index","size_bytes":3000000,"bitrate_kbps":1200,"start_bytes":750325,"score":12},` +
		`{"id":"600/index","size_bytes":1500000,"bitrate_kbps":600,"start_bytes":375325,"score":10.8}]}]}`
	got, err := json.Marshal(json.RawMessage(out.String()))
	must(t, err)
	if string(got) != want || !strings.HasPrefix(warnings.String(), "warning: segments last 5.0 s") {
		t.Errorf("got %s and %q", got, &warnings)
	}
}
