// Package eventlog writes decisions and plays as JSON Lines, and reads them back. A request only
// adds its line to a bounded queue, so a slow or full disk costs lines and never requests.
package eventlog

import (
	"bytes"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bytedance/sonic"
	"github.com/bytedance/sonic/encoder"
	"golang.org/x/time/rate"
)

// QueueBytes bounds the lines that wait. As many bytes again may be in the write under way.
const QueueBytes = 4 << 20

const (
	// batchDelay lets lines collect, so that a busy log takes few system calls.
	batchDelay = 20 * time.Millisecond
	// longestLine is far above what the largest request gives.
	longestLine = 2 * QueueBytes
)

// Options set up a log.
type Options struct {
	Share       float64 // of clients whose events are logged
	BytesPerSec float64 // the most to write
	// told of each write that fails, from one goroutine
	Failed func(error)
}

// Counts say what became of the sampled clients' events.
type Counts struct {
	Written atomic.Uint64
	Behind  atomic.Uint64 // events dropped because the queue was filling
	Failed  atomic.Uint64 // events dropped because a write failed
}

// Log is safe for concurrent use.
type Log struct {
	Counts
	options Options

	queuedBytes atomic.Int64
	mu          sync.Mutex // guards queue
	queue       []byte
	wake        chan struct{}

	stop    context.CancelFunc
	stopped chan struct{}
	torn    []byte // the end of a line that a failed write cut short
}

// New starts a log, which closes out when it is closed.
func New(out io.WriteCloser, options Options) (*Log, error) {
	for _, event := range eventTypes {
		if err := sonic.Pretouch(event); err != nil {
			return nil, err
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	l := &Log{options: options, wake: make(chan struct{}, 1), stop: stop, stopped: make(chan struct{})}
	go l.run(ctx, out)
	return l, nil
}

// Admits says whether to log an event of a client, whose draw is a fixed number from 0 to 1.
// As the queue fills past half, it admits ever fewer clients, so that those left keep all their events.
func (l *Log) Admits(draw float64) bool {
	if draw >= l.options.Share {
		return false
	}
	room := 2 * (1 - float64(l.queuedBytes.Load())/QueueBytes)
	if draw >= room*l.options.Share {
		l.Behind.Add(1)
		return false
	}
	return true
}

// Add queues an event that was admitted. It encodes into scratch, and keeps no reference to event or scratch.
func Add[Event Decision | Play](l *Log, event *Event, scratch *[]byte) {
	*scratch = (*scratch)[:0]
	if err := encoder.EncodeInto(scratch, event, encoder.NoNullSliceOrMap); err != nil {
		l.Failed.Add(1)
		return
	}
	line := bytes.TrimSuffix(*scratch, []byte{'\n'}) // sonic's fallback encoder ends with a newline.
	l.mu.Lock()
	fits := len(l.queue) < QueueBytes
	if fits {
		l.queue = append(append(l.queue, line...), '\n')
		l.queuedBytes.Store(int64(len(l.queue)))
	}
	l.mu.Unlock()
	if !fits {
		l.Behind.Add(1)
		return
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// take gives the queued lines, and has the queue reuse the memory of spare.
func (l *Log) take(spare []byte) []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := l.queue
	l.queue = spare[:0]
	l.queuedBytes.Store(0)
	return lines
}

func (l *Log) run(ctx context.Context, out io.WriteCloser) {
	defer close(l.stopped)
	pace := rate.NewLimiter(rate.Limit(l.options.BytesPerSec), QueueBytes+longestLine)
	var lines []byte
	for pause := batchDelay; ctx.Err() == nil; {
		select {
		case <-l.wake:
			sleep(ctx, pause)
		case <-ctx.Done():
		}
		lines = l.take(lines)
		l.write(out, lines)
		pause = max(batchDelay, pace.ReserveN(time.Now(), len(lines)).Delay())
	}
	l.write(out, l.take(lines))
	if err := out.Close(); err != nil {
		l.options.Failed(err)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// write drops the lines that it cannot write. It first finishes one that an earlier write cut short.
func (l *Log) write(out io.Writer, lines []byte) {
	var err error
	if len(l.torn) > 0 {
		var n int
		n, err = out.Write(l.torn)
		l.torn = l.torn[n:]
	}
	written := 0
	if err == nil && len(lines) > 0 {
		written, err = out.Write(lines)
	}
	if written > 0 && lines[written-1] != '\n' {
		end := written + bytes.IndexByte(lines[written:], '\n') + 1
		l.torn, written = bytes.Clone(lines[written:end]), end
	}
	l.Written.Add(countLines(lines[:written]))
	if err != nil {
		l.Failed.Add(countLines(lines[written:]))
		l.options.Failed(err)
	}
}

func countLines(lines []byte) uint64 { return uint64(bytes.Count(lines, []byte{'\n'})) }

// Close writes what is queued, unless ctx ends first.
func (l *Log) Close(ctx context.Context) error {
	l.stop()
	select {
	case <-l.stopped:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
