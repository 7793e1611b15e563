package main

import (
	"testing"

	"feedfit/loadtest/replay"
)

func TestFittingHelpsOnViewersThatItHasNotSeen(t *testing.T) {
	data, err := replay.Load("", "")
	if err != nil {
		t.Fatal(err)
	}
	file := &data.Files[1]
	fitted, err := fit([][]replay.Observation{observe(data, file, 100)})
	if err != nil {
		t.Fatal(err)
	}
	unseen := data.Observe(file, replay.Options{Rounds: 4000, GapSeconds: 10})
	if before, after := loss(&guess, unseen), loss(&fitted, unseen); after >= before {
		t.Errorf("loss went from %v to %v, with %+v", before, after, fitted)
	}
}
