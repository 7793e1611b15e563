package main

import (
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheREADMEShowsTheRealAnswer(t *testing.T) {
	t.Parallel()
	read := func(path string) []byte {
		text, err := os.ReadFile("../../" + path)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	var shown answer
	if err := json.Unmarshal(
		regexp.MustCompile("(?s)```json\n(.*?)```").FindSubmatch(read("README.md"))[1],
		&shown,
	); err != nil {
		t.Fatal(err)
	}
	s, _ := start(t, "--data-dir", t.TempDir(), "--rct", exampleTrial)
	got := post(t, s.Listen+"/rerank", string(read("examples/request.json")))
	for i := range min(len(got.Videos), len(shown.Videos)) {
		got.Videos[i].Ticket = shown.Videos[i].Ticket // they are random
	}
	if diff := cmp.Diff(shown, got); diff != "" {
		t.Error(diff)
	}
}
