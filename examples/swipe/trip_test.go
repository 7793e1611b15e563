package main

import (
	"math"
	"math/rand/v2"
	"testing"

	"feedfit/loadtest/replay"
)

func TestThePageOpensWhereAVideoCanStart(t *testing.T) {
	data, err := replay.Load("", "")
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(200) {
		link := drawTrip(data.Files[0].Traces, rand.New(rand.NewPCG(seed, 0)))
		if endMs, _ := link.Transfer(0, math.Inf(1), 250_000); endMs > 3000 {
			t.Errorf("with seed %d, two seconds at 1 Mbit/s take %.0f ms", seed, endMs)
		}
	}
}
