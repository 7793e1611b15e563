package handlers

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"reflect"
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
		reflect.TypeFor[[]rendition](), reflect.TypeFor[[]ignored](),
		reflect.TypeFor[reportRequest](), reflect.TypeFor[download](), reflect.TypeFor[play](), reflect.TypeFor[reportAnswer](),
	})
}

// view reads b as a string without a copy. It is good until b is reused.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// buffers hold one request's bytes. What is decoded from them points into
// them, and must not outlive the request.
type buffers struct {
	in  bytes.Buffer
	out []byte
}

// worthPooling keeps a rare large request from pinning its memory.
func (b *buffers) worthPooling() bool {
	const mostBytes = 1 << 20
	return b.in.Cap()+cap(b.out) <= mostBytes
}

var errBodyTooLarge = refuse(http.StatusRequestEntityTooLarge, "body: larger than the limit of %d MiB", maxBodyBytes>>20)

// read returns the body. Content-Type is not checked: a beacon cannot set it.
func (b *buffers) read(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if coding := r.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, refuse(http.StatusUnsupportedMediaType, "Content-Encoding: %s is not supported; send plain JSON", excerpt(coding))
	}
	if r.ContentLength > maxBodyBytes {
		return nil, errBodyTooLarge
	}
	b.in.Reset()
	body := r.Body // net/http ends it at its stated length
	if r.ContentLength < 0 {
		body = http.MaxBytesReader(w, body, maxBodyBytes)
	}
	_, err := b.in.ReadFrom(body)
	if err == nil {
		return bytes.TrimPrefix(b.in.Bytes(), []byte("\uFEFF")), nil
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errBodyTooLarge
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, refuse(http.StatusRequestTimeout, "body: did not arrive in time")
	}
	return nil, badRequest("body: could not be read: %v", err)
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
