package eventlog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadDecisions calls use with each decision in a log. It passes over plays, and counts the
// lines that a crash or a full disk cut short. Any other line is an error.
func ReadDecisions(r io.Reader, use func(*Decision) error) (cutShort int, err error) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, longestLine)
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		d, more, err := decodeLine(line)
		if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
			d, more, err = decodeLine(stringOrNumber.ReplaceAllFunc(line, asInteger))
		}
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF) && len(line) > 1:
			cutShort, err = cutShort+1, nil
		case err != nil:
			err = fmt.Errorf("not a line of an event log: %w", err)
		case more:
			err = errors.New("there is more after the event; each must have a line of its own")
		case d.Type == DecisionType:
			err = use(&d)
		case d.Type != PlayType:
			err = errors.New(`not a line of an event log: its type must be "decision" or "play"`)
		}
		if err != nil {
			return cutShort, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return cutShort, fmt.Errorf("line %d: %w", number, err)
	}
	return cutShort, nil
}

// decodeLine also says whether there is more after the line's first value.
func decodeLine(line []byte) (d Decision, more bool, err error) {
	decoder := json.NewDecoder(bytes.NewReader(line))
	err = decoder.Decode(&d)
	return d, int(decoder.InputOffset()) < len(line), err
}

var stringOrNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)

// asInteger rewrites a whole number that a data tool has saved as 2.0 or 2e6, which encoding/json refuses.
func asInteger(token []byte) []byte {
	if n, err := strconv.ParseFloat(string(token), 64); err == nil && n == math.Trunc(n) && math.Abs(n) < 1<<53 {
		return strconv.AppendInt(nil, int64(n), 10)
	}
	return token
}
