//go:build !race

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"feedfit/playback/live"
)

func TestTheDashboardPlaygroundDrawsBothModesByKeyboard(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 0)
	b.open(s.Admin + "/#/playground")
	b.sees("1.5 Mbit/s", `The stock app.*waits [1-9][\d.]+ s.*The plan.*Buffer.*recipe 540p\s+t\d+\s+[\d.]+ s\s+[\d.]+ s`,
		`For recipe, the player takes 1080p from [\d,]+ kbit/s, or else 540p`, "concert.*2,500 kbit/s.*above what the link")
	b.look("playground-stream")
	equal(t, "downloading, playing and waiting are drawn",
		b.run(`['download', 'play', 'wait'].map((kind) => all('.lane .' + kind)[0].offsetWidth > 0)`), "true,true,true")
	b.tabTo("Example")
	b.press(kb.ArrowDown)
	b.sees(`The stock app.*at ✕, and gives up on film.*film\s+gives up.*The plan`,
		"It keeps your order.*A second of waiting costs 2, and a megabyte 0.1",
		`The plan.*photo\s+image.*match\s+live\s+t\d+\s+–.*ad\s+external.*left out.*film`)
	equal(t, "give-ups that are drawn", b.run("all('.lane .gave-up').map((e) => e.innerText + e.title.split(' ', 3))"),
		"✕film:,gives,up")
	b.look("playground-mixed")
	b.press(kb.ArrowDown)
	b.sees("6 Mbit/s", "top M.*first M videos as sent.*0 of 4 on time.*4 of 4 on time", "concert.*miss the deadline")
	b.look("playground-batch")
	b.tabTo("Bandwidth")
	b.press(kb.End)
	b.sees("100 Mbit/s", "4 of 4 on time.*4 of 4 on time")
	b.await(`control('Request').value.startsWith('{"bandwidth_kbps": 100000, "rtt_ms"')`)
	b.tabTo("Request")
	b.press("x")
	b.sees("JSON", "There is no plan")
	b.lacks("on time")
}

func TestTheDashboardPlaygroundExplainsWhatIsServed(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 0)
	const candidates = `"count":1,"candidates":[{"id":7301234567890123451,"score":9,"size_bytes":2000000},
		{"id":7301234567890123452,"score":5,"size_bytes":100000}]}`
	const heavyWins, lightWins = `The plan.*7301234567890123451\s+%s.*left out.*7301234567890123452`,
		`The plan.*7301234567890123452\s+%s.*left out.*7301234567890123451`
	ticket := post(t, s.Listen+"/rerank", deviceRequest("a", 1)).Videos[0].Ticket
	post(t, s.Listen+"/report", fmt.Sprintf(`{"ticket":%q,"downloads":[%s]}`, ticket,
		`{"bytes":1e6,"duration_ms":8040,"ttfb_ms":40},{"bytes":1.1e6,"duration_ms":8840,"ttfb_ms":40}`))
	b.open(s.Admin + "/#/playground")
	b.fill("Request", `{"bandwidth_kbps":50000,`+candidates)
	b.sees("50 Mbit/s, from the request", fmt.Sprintf(heavyWins, "t31"))

	request := `{"client_id":1,"device":"a",` + candidates
	served := post(t, s.Listen+"/rerank", request).Videos[0]
	equal(t, "the video that is served", served.Index, 1)
	b.fill("Request", request)
	b.sees("forecast from measured downloads", "ranking arm is planned", fmt.Sprintf(lightWins, served.Treatment))

	b.click("Overview")
	b.sees(`2 lists`)
	b.run("history.back()")
	b.sees(fmt.Sprintf(lightWins, served.Treatment))
	equal(t, "the request after Back", b.run("control('Request').value"), request)

	b.choose("Example", "Batch example")
	b.sees("concert")
	b.tabTo("Bandwidth")
	b.press(kb.End)
	b.sees("100 Mbit/s")
	b.do(chromedp.Reload())
	b.choose("Example", "Your request 1")
	equal(t, "the request after an edited example and a reload", b.run("control('Request').value"), request)

	b.sees(fmt.Sprintf(lightWins, served.Treatment))
	ask[live.Status](t, s.Admin+"/api/pin", `{"device":"a","treatment":"t46"}`)
	b.sees(fmt.Sprintf(lightWins, "t46"))
	ask[live.Status](t, s.Admin+"/api/pause", "{}")
	b.sees(fmt.Sprintf(lightWins, "t31"))

	b.fill("Request", `{"bandwidthKbps":"900","deadlineMs":1500,"count":1,"candidates":[{"id":1,"score":1,
		"size_bytes":750000,"durationMs":12}],"mode":"batch"}`)
	b.sees(`deadline, 1\.5 s`, `candidates\[0\]\.\w+: `)
	b.tabTo("Bandwidth")
	b.press(kb.End)
	b.sees("100 Mbit/s")

	b.fill("Request", `{"count":0,`+candidates[10:])
	b.sees("count: must")
	b.lacks("The plan")

	b.fill("Request", `{"client_id":1,"bandwidth_kbps":9000,"count":3,"max_bitrate_kbps":700,"allowed_treatments":[],
		"min_group_gap":1,"candidates":[{"id":"ad","pin":2,"score":0,"size_bytes":1,"group":"g"},
		{"id":"next","score":5,"size_bytes":1,"group":"g"}]}`)
	b.sees(`t31.*max_bitrate_kbps 700`, "The list is short because of min_group_gap",
		"The rule pin does not hold for the pinned video ad", `next\s+[\d,]+ ms\s+It would be too close`)

	long, many := strings.Repeat("long-id", 30), ""
	for id := range 250 {
		many += fmt.Sprintf(`,{"id":%d,"score":1,"size_bytes":1}`, id)
	}
	b.fill("Request", `{"count":1,"candidates":[{"id":"`+long+`","score":9,"size_bytes":1e9}`+many+`]}`)
	b.sees("1 to 100 of 250", long)
	b.look("playground-long")
	equal(t, "cells that are cut", b.run("all('th, td').filter((e) => e.scrollWidth > e.clientWidth).length"), "0")
	b.click("Next", "Next")
	b.sees("201 to 250 of 250", `\n249\s`)
}
