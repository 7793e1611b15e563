package handlers

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"

	"github.com/bytedance/sonic"
)

// protobufNames maps the camel-case name that protobuf's JSON gives each field of a request to its own.
var protobufNames = func() map[string]string {
	names, laterWord := map[string]string{}, regexp.MustCompile(`_.`)
	for _, wire := range []reflect.Type{
		reflect.TypeFor[rerankRequest](), reflect.TypeFor[candidate](), reflect.TypeFor[rendition](),
		reflect.TypeFor[queued](), reflect.TypeFor[download](), reflect.TypeFor[player](), reflect.TypeFor[costs](),
	} {
		for field := range wire.Fields() {
			name := field.Tag.Get("json")
			names[laterWord.ReplaceAllStringFunc(name, func(s string) string { return strings.ToUpper(s[1:]) })] = name
			names[name] = name
		}
	}
	return names
}()

// fromProtobuf respells a request that protobuf wrote, with names in camel case and
// 64-bit numbers in strings. It returns nil if the body has neither.
func fromProtobuf(body []byte) []byte {
	if !sonic.Valid(body) {
		return nil
	}
	r := respeller{text: make([]byte, 0, len(body)+len(body)/8)}
	r.value(bytes.TrimSpace(body), 0)
	if !r.changed {
		return nil
	}
	return r.text
}

type respeller struct {
	text    []byte
	changed bool
}

func (r *respeller) value(v value, depth int) {
	const deepest = 5 // of a rendition's fields, counting lists
	switch {
	case depth < deepest && v[0] == '[':
		r.text = append(r.text, '[')
		for element := range v.elements() {
			r.value(element, depth+1)
			r.text = append(r.text, ',')
		}
		r.text = append(bytes.TrimSuffix(r.text, []byte(",")), ']')
	case depth < deepest && v[0] == '{':
		r.text = append(r.text, '{')
		for sent, member := range v.members() {
			r.member(sent, member, depth)
			r.text = append(r.text, ',')
		}
		r.text = append(bytes.TrimSuffix(r.text, []byte(",")), '}')
	default:
		r.text = append(r.text, v...)
	}
}

func (r *respeller) member(sent string, member value, depth int) {
	name, known := protobufNames[sent]
	if known {
		r.text = append(append(append(r.text, '"'), name...), '"', ':')
	} else {
		quoted, _ := json.Marshal(sent) // Marshalling a string cannot fail.
		name, r.text = sent, append(append(r.text, quoted...), ':')
	}
	length := len(member)
	if strings.HasSuffix(name, "bytes") || strings.HasSuffix(name, "_ms") || strings.HasSuffix(name, "_kbps") {
		member = unquotedNumber(member)
	}
	r.changed = r.changed || name != sent || len(member) < length
	if name == "meta" {
		r.text = append(r.text, member...)
	} else {
		r.value(member, depth+1)
	}
}
