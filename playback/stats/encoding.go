package stats

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"time"

	"feedfit/playback"
)

// Results are nearly all of a document, so they are packed: as JSON numbers they would take several times as long
// to save and load. A packed result is its time in Unix nanoseconds, its tally, and each bucket with its sums.
// Numbers are little-endian. The first byte counts the tally's numbers, so that more can be added.

// numbers appends pointers to the tally's numbers, in their stored order.
func (r *Result) numbers(list []*float64) []*float64 {
	list = append(list, &r.Weight, &r.Squares, &r.Stalled, &r.Switched, &r.Slow)
	for bin := range r.Bins {
		list = append(list, &r.Bins[bin], &r.Sums[bin])
	}
	return list
}

const packedBucketBytes = 1 + 4 + 4

// IsZero lets an empty result be left out.
func (r Result) IsZero() bool { return r.Weight == 0 }

// MarshalText gives the packed result in base64.
func (r Result) MarshalText() ([]byte, error) {
	numbers := r.numbers(make([]*float64, 0, 64))
	packed := append(make([]byte, 0, 2048), byte(len(numbers)))
	var at int64
	if !r.FadedAt.IsZero() {
		at = r.FadedAt.UnixNano()
	}
	packed = binary.LittleEndian.AppendUint64(packed, uint64(at))
	for _, n := range numbers {
		packed = binary.LittleEndian.AppendUint64(packed, math.Float64bits(*n))
	}
	for i, sum := range r.sums {
		packed = append(packed, r.buckets[i])
		packed = binary.LittleEndian.AppendUint32(packed, math.Float32bits(sum.Weight))
		packed = binary.LittleEndian.AppendUint32(packed, math.Float32bits(sum.Influence))
	}
	return base64.StdEncoding.AppendEncode(nil, packed), nil
}

var errBadResult = errors.New("a result cannot be read")

// UnmarshalJSON reads a packed result, or the object that format 1 stored.
func (r *Result) UnmarshalJSON(text []byte) error {
	read := r.unpack
	if text[0] != '"' {
		read = r.unmarshalFormat1
	}
	err := read(text)
	if err != nil || len(r.buckets) != len(r.sums) || len(r.buckets) > playback.Buckets {
		return errBadResult
	}
	return nil
}

func (r *Result) unpack(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(make([]byte, 0, 2048), text[1:len(text)-1])
	numbers := r.numbers(make([]*float64, 0, 64))
	if err != nil || len(packed) == 0 || int(packed[0]) > len(numbers) {
		return errBadResult
	}
	bucketsAt := 1 + 8 + 8*int(packed[0])
	if len(packed) < bucketsAt || (len(packed)-bucketsAt)%packedBucketBytes != 0 {
		return errBadResult
	}
	if at := int64(binary.LittleEndian.Uint64(packed[1:])); at != 0 {
		r.FadedAt = time.Unix(0, at).UTC()
	}
	for i, n := range numbers[:packed[0]] {
		*n = math.Float64frombits(binary.LittleEndian.Uint64(packed[9+8*i:]))
	}
	count := (len(packed) - bucketsAt) / packedBucketBytes
	r.buckets, r.sums = make([]uint8, count), make([]bucketSum, count)
	for i := range count {
		b := packed[bucketsAt+i*packedBucketBytes:]
		r.buckets[i] = b[0]
		r.sums[i].Weight = math.Float32frombits(binary.LittleEndian.Uint32(b[1:]))
		r.sums[i].Influence = math.Float32frombits(binary.LittleEndian.Uint32(b[5:]))
	}
	return nil
}

func (r *Result) unmarshalFormat1(text []byte) error {
	var old struct {
		playback.Tally
		Buckets    []uint8   `json:"lanes"`
		Weights    []float32 `json:"lane_weights"`
		Influences []float32 `json:"lane_sums"`
		At         time.Time `json:"at"`
	}
	if err := json.Unmarshal(text, &old); err != nil {
		return err
	}
	if len(old.Weights) != len(old.Influences) {
		return errBadResult
	}
	*r = Result{Tally: old.Tally, buckets: old.Buckets, FadedAt: old.At}
	for i, weight := range old.Weights {
		r.sums = append(r.sums, bucketSum{weight, old.Influences[i]})
	}
	return nil
}
