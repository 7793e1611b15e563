package playback

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
)

// Partitions is how many parts the play log has. Each has its own order.
const Partitions = 64

// Entry is what was appended to one partition together. Its JSON is exported.
type Entry struct {
	Partition int    `json:"partition"`
	Position  uint64 `json:"position"` // higher in the partition's later entries
	Plays     []Play `json:"plays"`
	Notes     []Note `json:"notes,omitempty"`
}

// Note is a record in the log that is not a play. Any replica can append one, and so reach the leader's learners.
type Note struct {
	Topic  Topic  `json:"topic"`
	Client Client `json:"client"` // chooses the partition, so the note keeps its order with that client's plays
	Body   []byte `json:"body,omitempty"`
}

// Topic says which learners a note is for. The numbers are stored.
type Topic uint8

// These are the topics.
const (
	TopicForget Topic = 1 // the learners erase what they keep of the note's client
	TopicRegion Topic = 2 // a viewer's rate, or a region's name
)

// Cursor is a position in each partition. It covers the entries up to and including them.
type Cursor [Partitions]uint64

// Raise moves c forward wherever other is ahead.
func (c *Cursor) Raise(other *Cursor) {
	for i := range c {
		c[i] = max(c[i], other[i])
	}
}

// Lower moves c back wherever other is behind.
func (c *Cursor) Lower(other *Cursor) {
	for i := range c {
		c[i] = min(c[i], other[i])
	}
}

// MarshalText gives the positions in base64, without the zeros at the end.
func (c Cursor) MarshalText() ([]byte, error) {
	positions := c[:]
	for len(positions) > 0 && positions[len(positions)-1] == 0 {
		positions = positions[:len(positions)-1]
	}
	packed, err := binary.Append(nil, binary.LittleEndian, positions)
	return base64.StdEncoding.AppendEncode(nil, packed), err
}

// UnmarshalJSON also reads format 2's list, and format 1's number, whose one log is now the first partition.
func (c *Cursor) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case '[':
		return json.Unmarshal(text, (*[Partitions]uint64)(c))
	case '"':
		packed, err := base64.StdEncoding.AppendDecode(nil, text[1:len(text)-1])
		if err == nil {
			_, err = binary.Decode(packed, binary.LittleEndian, c[:min(len(c), len(packed)/8)])
		}
		return err
	}
	return json.Unmarshal(text, &c[0])
}
