package eventlog

import (
	"strings"
	"testing"
)

func TestWholeNumbersMayHaveAPointOrAnExponent(t *testing.T) {
	const line = `{"type":"decision","time_ms":1.8e12,"device":"a \" 2.0","request":{"mode":"batch","strategy":"top",` +
		`"count":2.0,"bandwidth":{"kbps":900.5},"deadline_ms":3000.0,` +
		`"candidates":[{"id":"7.0","renditions":[{"score":0.5,"size_bytes":1.65E+6}]}]}}`
	var d Decision
	_, err := ReadDecisions(strings.NewReader(line), func(read *Decision) error { d = *read; return nil })
	must(t, err)
	r, c := d.Request, d.Request.Candidates[0]
	if d.TimeMs != 18e11 || d.Device != `a " 2.0` || r.Count != 2 || r.Bandwidth.Kbps != 900.5 || c.ID != "7.0" ||
		c.Renditions[0].Bytes != 1_650_000 {
		t.Errorf("%+v", d)
	}
	_, err = ReadDecisions(strings.NewReader(strings.Replace(line, `"count":2.0`, `"count":2.5`, 1)), nil)
	if err == nil || !strings.Contains(err.Error(), "count") {
		t.Errorf("a count of 2.5 gives %v", err)
	}
}
