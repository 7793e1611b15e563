package eventlog

import (
	"bytes"
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// disk takes only as many bytes as it has room for, and none while it is locked.
type disk struct {
	sync.Mutex
	bytes.Buffer
	room int
}

func (d *disk) Write(p []byte) (int, error) {
	d.Lock()
	defer d.Unlock()
	n := min(len(p), d.room)
	d.room -= n
	d.Buffer.Write(p[:n])
	if n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func (*disk) Close() error { return nil }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var unlimited = Options{Share: 1, BytesPerSec: 1e12, Failed: func(error) {}}

func TestAFullDiskCostsWholeLinesAndCountsThem(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	out := &disk{}
	l := &Log{options: unlimited}
	const line, batches, linesEach = "0123456789\n", 500, 3
	for range batches {
		out.room = rng.IntN(2 * linesEach * len(line))
		l.write(out, []byte(strings.Repeat(line, linesEach)))
	}
	out.room = len(line)
	l.write(out, nil)
	written, failed := int(l.Written.Load()), int(l.Failed.Load())
	if out.String() != strings.Repeat(line, written) || written+failed != batches*linesEach || failed == 0 {
		t.Errorf("%d written and %d failed, in %d bytes", written, failed, out.Len())
	}
}

func TestAStuckDiskDropsClientsInOrderAndNeverBlocks(t *testing.T) {
	out := &disk{room: 1 << 30}
	out.Lock()
	l, err := New(out, unlimited)
	must(t, err)
	var scratch []byte
	const events = 300
	play, sparedOnlyLow := Play{Treatment: strings.Repeat("x", QueueBytes/50)}, false
	for range events {
		if l.Admits(0.01) {
			Add(l, &play, &scratch)
		}
		if dropped := l.Behind.Load(); dropped == 0 && !l.Admits(0.9) {
			sparedOnlyLow = true
			l.Behind.Store(0)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if l.Close(ctx) == nil {
		t.Error("it closed with lines unwritten")
	}
	out.Unlock()
	must(t, l.Close(t.Context()))
	if written := l.Written.Load(); !sparedOnlyLow || written+l.Behind.Load() != events || out.Len() > 2*QueueBytes+1<<20 {
		t.Errorf("%d written and %d behind, in %d bytes", written, l.Behind.Load(), out.Len())
	}
}
