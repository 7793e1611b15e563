package handlers

import (
	"bytes"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"unsafe"

	"github.com/bytedance/sonic"
	"github.com/bytedance/sonic/encoder"

	"feedfit/handlers/admission"
	"feedfit/playback"
)

// The limits of docs/api.md.
const (
	maxEntries   = 256 // of downloads, and of plays
	maxNameBytes = playback.MaxNameBytes
)

var (
	strictJSON  = sonic.Config{DisallowUnknownFields: true, CaseSensitive: true, ValidateString: true}.Froze()
	lenientJSON = sonic.Config{CaseSensitive: true}.Froze()
)

// usesFallback is true on a Go version or a processor that sonic does not support. It then calls encoding/json.
const usesFallback = sonic.APIKind == sonic.UseStdJSON

// decodeStrictly says whether text fits a wire type, with no unknown field.
func decodeStrictly[Wire any](text []byte, into *Wire) bool {
	// The fallback would move trailing space over the start of its buffer, where values point.
	if strictJSON.UnmarshalFromString(view(bytes.TrimRight(text, " \t\r\n")), into) != nil {
		return false
	}
	// The fallback also takes a name in the wrong case.
	return !usesFallback || checkShape(text, reflect.TypeFor[Wire]()) == nil
}

// hasValidEscapes checks what sonic does not in a long string that it passes on raw, such as one in meta.
// json.Valid would take several times as long as the decoding.
func hasValidEscapes(text []byte) bool {
	for {
		_, rest, found := bytes.Cut(text, []byte{'\\'})
		switch {
		case !found:
			return true
		case len(rest) > 0 && strings.IndexByte(`"\/bfnrt`, rest[0]) >= 0:
		case len(rest) > 4 && rest[0] == 'u' && isHex(rest[1:5]):
		default:
			return false
		}
		text = rest[1:]
	}
}

func isHex(digits []byte) bool {
	_, err := strconv.ParseUint(view(digits), 16, 16)
	return err == nil
}

// warmCodecs has sonic compile now what it would on the first request.
func warmCodecs() error {
	return sonic.PretouchMany([]reflect.Type{
		reflect.TypeFor[rerankRequest](), reflect.TypeFor[rerankLengths](),
		reflect.TypeFor[candidatesProbe](), reflect.TypeFor[rerankAnswer](), reflect.TypeFor[[]float64](),
		reflect.TypeFor[reportAnswer](),
	})
}

// view reads b as a string without a copy. It is good until b is reused.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// emptied keeps a list's memory, and is never nil. A nil list is encoded as null, since
// sonic's option against that is lost where it falls back to encoding/json.
func emptied[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list[:0]
}

// buffers hold one request's bytes. What is decoded from them points into
// them, and must not outlive the request.
type buffers struct {
	in  admission.Body
	out []byte
}

// worthPooling keeps a rare large request from pinning its memory.
func (b *buffers) worthPooling() bool {
	const mostBytes = 1 << 20
	return b.in.Cap()+cap(b.out) <= mostBytes
}

// send answers 200 with a pointer to a wire type.
func (b *buffers) send(w http.ResponseWriter, r *http.Request, answer any) error {
	b.out = b.out[:0]
	// Raw values in an answer were checked when they were decoded.
	const options = encoder.NoValidateJSONMarshaler | encoder.NoEncoderNewline
	if err := encoder.EncodeInto(&b.out, answer, options); err != nil {
		return err
	}
	b.out = append(b.out, '\n')
	admission.SendJSON(w, r, b.out)
	return nil
}
