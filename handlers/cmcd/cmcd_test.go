package cmcd

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/dunglas/httpsfv"

	"feedfit/bandwidth"
)

// describe gives a rate with its marks, "none", or "invalid".
func describe(t bandwidth.Throughput, err error) string {
	switch {
	case errors.Is(err, ErrNoThroughput):
		return "none"
	case err != nil:
		return "invalid"
	}
	return fmt.Sprint(t.Kbps) + map[bool]string{true: " opening"}[t.Opening] + map[bool]string{true: " idle"}[t.Idle]
}

func TestRecords(t *testing.T) {
	for text, want := range map[string]string{
		`bl=4000,br=700,d=2000,mtp=2400,ot=v,sid="a"`: "2400",
		`mtp=2400`:                                            "2400",
		`mtp=(2400),v=2`:                                      "2400",
		`mtp=2400.5`:                                          "2400.5",
		`e=rr,mtp=(1300;a 2100;v),ot=a,v=2`:                   "2100",
		`e="rr",mtp=2100,ot=av`:                               "2100",
		`e=t,mtp=(2400),sta=p,v=2`:                            "2400 idle",
		`bl=(2000),mtp=(2400),ot=v,sta=s,su,v=2`:              "2400",
		`bl=0,bs,mtp=300,ot=v,su`:                             "300",
		`bl=(0;v 1900;a),e=ps,mtp=(2100;v),sta=p,v=2`:         "2100 idle",
		`com.example-myKey="x,mtp=9",cid="vidéo \",",mtp=800`: "800",
		`mtp=800,su=?0,bl="text"`:                             "800",
		`bl=0,mtp=500,ot=v`:                                   "500 opening",
		`mtp=500,ot=m,su`:                                     "500 opening",
		`e=rr,mtp=(700),sta=s,v=2`:                            "700 opening",
		`mtp=(1300;a),ot=v,v=2`:                               "none",
		`bl=4000,mtp=1300,ot=a`:                               "none",
		`mtp=1000,ot=m`:                                       "none",
		`mtp=0`:                                               "none",
		`e=t,ts=1800000000000,v=2`:                            "none",
		``:                                                    "none",
		`mtp=-100`:                                            "invalid",
		`mtp="fast"`:                                          "invalid",
		`mtp=`:                                                "invalid",
		`mtp=1e9`:                                             "invalid",
		`mtp=NaN`:                                             "invalid",
		`mtp=24 00`:                                           "invalid",
		`mtp=(1300; a 2100; v)`:                               "2100",
		`mtp=2400,ts=99999999999999999999`:                    "2400",
		`mtp=(2400`:                                           "invalid",
		`mtp=2400,sid="cut`:                                   "invalid",
		`mtp=(2400),v=3`:                                      "invalid",
		`{"mtp":2400}`:                                        "invalid",
		`<html> not found`:                                    "invalid",
	} {
		if got := describe(Parse(text)); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestEveryWayOfLoggingARecord(t *testing.T) {
	const record = `bl=(4000;v 100;a),mtp=(2400;v 900;a),nor=("b.m4s?CMCD=x&y=100%"),ot=v,v=2`
	plus := url.QueryEscape(record)
	escaped := strings.ReplaceAll(plus, "+", "%20")
	for _, text := range []string{
		record, ",," + record + ",", "-, " + record + ", -", escaped, plus, "CMCD=" + escaped, "?CMCD=" + escaped,
		"token=1&CMCD=" + escaped + "&x=1", "/a.m4s?CMCD=" + escaped, "https://cdn.example/a.m4s?t=a%3Db&CMCD=" + plus,
		"CMCD=" + url.QueryEscape(escaped), "GET /a.m4s?CMCD=" + escaped + " HTTP/1.1", "/a.m4s?CMCD=bl=4000,mtp=2400",
	} {
		if got := describe(ParseLogged(text)); got != "2400" {
			t.Errorf("%s gives %s", text, got)
		}
	}
	for text, want := range map[string]string{
		"/a.m4s?token=1": "none", "https://cdn.example/a.m4s": "none", "-": "none", ",,,": "none", "CMCD=mtp%3": "invalid",
	} {
		if got := describe(ParseLogged(text)); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestAnyTextGivesARateOrAnError(t *testing.T) {
	pieces := strings.Fields(`mtp= bl= su e= ts= v= ot= , , ( ) ;v ;a " \ 2400 -1 0.5 ?1 :YQ==: @1 %"a" % %3D CMCD= é`)
	rng, rates := rand.New(rand.NewPCG(1, 0)), 0
	for range 50_000 {
		var text strings.Builder
		for range rng.IntN(8) {
			text.WriteString(pieces[rng.IntN(len(pieces))])
		}
		got, err := ParseLogged(text.String())
		if err == nil {
			rates++
		}
		if (err == nil) != (got.Kbps > 0) {
			t.Fatalf("%s gives %+v, %v", text.String(), got, err)
		}
	}
	if rates == 0 {
		t.Error("no text had a rate")
	}
}

func TestARecordThatALibraryWritesIsReadBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	tagged := func(value any, tag string) httpsfv.Item {
		item := httpsfv.NewItem(value)
		item.Params.Add(tag, true)
		return item
	}
	for range 2000 {
		kbps, playerMs := float64(1+rng.IntN(1e9))/8, rng.Int64N(1e15)
		rates := []httpsfv.Item{tagged(kbps, "v"), tagged(int64(1), "a"), httpsfv.NewItem(int64(2))}
		rng.Shuffle(len(rates), func(i, j int) { rates[i], rates[j] = rates[j], rates[i] })
		list := httpsfv.InnerList{Items: rates, Params: httpsfv.NewParams()}
		members := map[string]httpsfv.Member{
			"mtp": []httpsfv.Member{tagged(kbps, "x"), list}[rng.IntN(2)],
			"ts":  tagged(playerMs, "y"), "e": httpsfv.NewItem(httpsfv.Token("t")), "su": httpsfv.NewItem(playerMs%2 == 0),
			"cid": httpsfv.NewItem(`a\", mtp=1;v (`[rng.IntN(8):]), "sig": httpsfv.NewItem([]byte("mtp")),
		}
		dictionary, keys := httpsfv.NewDictionary(), slices.Sorted(maps.Keys(members))
		for _, i := range rng.Perm(len(keys)) {
			dictionary.Add(keys[i], members[keys[i]])
		}
		text, err := httpsfv.Marshal(dictionary)
		if err != nil {
			t.Fatal(err)
		}
		want := bandwidth.Throughput{Kbps: kbps, PlayerMs: playerMs, Opening: playerMs%2 == 0, Idle: true}
		if got, err := Parse(text); got != want {
			t.Fatalf("%s gives %+v (%v), want %+v", text, got, err, want)
		}
	}
}
