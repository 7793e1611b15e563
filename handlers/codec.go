package handlers

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/bytedance/sonic"
	"github.com/bytedance/sonic/encoder"

	"feedfit/playback"
)

// The limits of docs/api.md.
const (
	maxBodyBytes  = 2 << 20
	maxCandidates = 2000
	maxCount      = 100
	maxDeadlineMs = 60_000
	maxEntries    = 256 // downloads, and plays
	maxNameBytes  = playback.MaxNameBytes
)

var (
	strictJSON  = sonic.Config{DisallowUnknownFields: true, CaseSensitive: true, ValidateString: true}.Froze()
	lenientJSON = sonic.Config{CaseSensitive: true}.Froze()
	jsonType    = []string{"application/json"}
)

// warmCodecs has sonic compile now what it would on the first request.
func warmCodecs() error {
	return sonic.PretouchMany([]reflect.Type{
		reflect.TypeFor[rerankRequest](), reflect.TypeFor[rerankLengths](), reflect.TypeFor[candidatesProbe](), reflect.TypeFor[rerankAnswer](),
		reflect.TypeFor[[]rendition](),
		reflect.TypeFor[reportRequest](), reflect.TypeFor[download](), reflect.TypeFor[play](), reflect.TypeFor[reportAnswer](),
	})
}

// view reads b as a string without a copy. It is good until b is reused.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// buffers hold one request's bytes. What is decoded from them points into
// them, and must not outlive the request.
type buffers struct {
	in, out []byte
	lane    *lane
	charged int64
}

// worthPooling keeps a rare large request from pinning its memory.
func (b *buffers) worthPooling() bool {
	const mostBytes = 1 << 20
	return cap(b.in)+cap(b.out) <= mostBytes
}

var errBodyTooLarge = refuse(http.StatusRequestEntityTooLarge, "body: larger than the limit of %d MiB", maxBodyBytes>>20)

// freeBytes of each body are not charged for: the limit on connections bounds them.
const freeBytes = 32 << 10

// read returns the body. A large one is charged to the lane as it arrives, so a
// stalled caller holds only what it has sent. Content-Type is not checked: a beacon cannot set it.
func (b *buffers) read(r *http.Request, from *lane) ([]byte, error) {
	if coding := r.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, refuse(http.StatusUnsupportedMediaType, "Content-Encoding: %s is not supported; send plain JSON", excerpt(coding))
	}
	if r.ContentLength > maxBodyBytes {
		return nil, errBodyTooLarge
	}
	b.in, b.lane = b.in[:0], from
	for room := freeBytes; ; {
		if len(b.in) == room {
			more := min(room, maxBodyBytes+1-room)
			if !take(&from.bodyBytes, int64(more)) {
				return nil, errNoMemory
			}
			b.charged, room = b.charged+int64(more), room+more
		}
		if len(b.in) == cap(b.in) {
			b.in = slices.Grow(b.in, min(max(len(b.in), 4096), room-len(b.in)))
		}
		n, err := r.Body.Read(b.in[len(b.in):min(room, cap(b.in))])
		switch b.in = b.in[:len(b.in)+n]; {
		case len(b.in) > maxBodyBytes:
			return nil, errBodyTooLarge
		case err == io.EOF:
			return bytes.TrimPrefix(b.in, []byte("\uFEFF")), nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, refuse(http.StatusRequestTimeout, "body: did not arrive in time")
		case err != nil:
			return nil, badRequest("body: could not be read: %v", err)
		}
	}
}

// release gives back what read charged.
func (b *buffers) release() {
	if b.charged > 0 {
		b.lane.bodyBytes.Add(b.charged)
		b.charged = 0
	}
}

// send answers 200 with a pointer to a wire type.
func (b *buffers) send(w http.ResponseWriter, answer any) error {
	b.out = b.out[:0]
	// Raw values in an answer were checked when they were decoded.
	const options = encoder.NoValidateJSONMarshaler | encoder.NoNullSliceOrMap
	if err := encoder.EncodeInto(&b.out, answer, options); err != nil {
		return err
	}
	b.out = append(b.out, '\n')
	w.Header()["Content-Type"] = jsonType
	if len(b.out) > 2048 { // net/http measures a shorter answer itself, and chunks a longer one
		w.Header()["Content-Length"] = []string{strconv.Itoa(len(b.out))}
	}
	_, _ = w.Write(b.out) // a failed write means that the caller has gone
	return nil
}
