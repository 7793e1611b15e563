//go:build !race

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"feedfit/playback/live"
)

func (s service) cohortPage(device string) string {
	return s.Admin + "/#/cohort?network_cluster=fair&content=hd&device=" + device
}

func (s service) pin(t *testing.T, device, treatment string) {
	const body = `{"device":%q,"network_cluster":"fair","content":"hd","treatment":%q}`
	ask[live.Status](t, s.Admin+"/api/pin", fmt.Sprintf(body, device, treatment))
}

// nameFor is the name of a row's button in the lists of pins and bans.
func nameFor(verb, treatment, device, rest string) string {
	return fmt.Sprintf("%s %s for \u2068%s\u2069, %s", verb, treatment, device, rest)
}

func TestTheDashboardShowsAndComparesSettings(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 1)
	const marks = `all('.settings tbody tr').find((row) => row.innerText.startsWith(%s))
		.querySelectorAll('mark').length`
	for _, page := range []string{s.cohortPage("phone 0"), s.Admin + "/#/treatments"} {
		b.open(page)
		b.sees(`start_bitrate_kbps`, `t31\s+default\s+0.7\s+20000\s+800\s+500\s+4000\s+not set`,
			`t32\s+0.6 ↓\s+20000\s+300 ↓\s+500\s+8000 ↑\s+800`)
	}
	b.look("treatments")
	b.choose("Compare with", "t32")
	b.sees("differs from t32's", `t31\s+default\s+0.7 ↑`)
	equal(t, "differences of t31 and t32", b.run(marks, "t31")+" "+b.run(marks, "t32"), "4 0")
}

func TestTheDashboardKeepsPinsInSightWhilePaused(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 1)
	s.pin(t, "phone 0", "t40")
	b.open(s.Admin)
	b.click("Pause tuning", "Pause")
	for _, page := range []string{"Playground", "Treatments", "Pins and bans", "Overview", "Cohorts"} {
		b.click(page)
		b.await("document.title.startsWith(%s)", page)
		b.sees("Tuning is paused. Everyone gets the default")
	}
	b.sees(`phone 0\s+fair\s+hd\s+default\s+pinned`)
	b.click("phone 0")
	b.sees("Tuning is paused", "Pinned to t40 for phone 0, fair network, hd content. It acts when tuning resumes",
		"It resumes in the bootstrap phase", `t31\s+default\s+100%`)
	b.look("paused")
	b.click("Unpin", "Unpin")
	b.sees("Unpinned t40.*It takes effect when tuning resumes")
	b.lacks("Pinned to")
	equal(t, "pins", len(s.status(t).Pins), 0)
	b.click("Pin t41", "Pin")
	b.sees("Pinned t41 for.*It takes effect when tuning resumes", `t41\s+pinned`)
	b.click("Resume tuning", "Resume")
	b.sees(`t41\s+pinned\s+100%`)
}

func TestTheDashboardPinsOnceAndNamesThePinsThatABanRemoves(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 3)
	s.pin(t, "phone 1", "t40")
	s.pin(t, "phone 2", "t41")
	b.open(s.cohortPage("phone 0"))
	b.click("Pin t40", "Pin")
	b.sees("It is pinned")
	b.await("control('Pin t40').ariaDisabled")
	// The page has changed by a double click's second click, so any of these may be under the pointer.
	for _, name := range []string{"Unpin", "Pin t41", "Pin t40"} {
		b.clickNumber(name, 2)
	}
	b.press(kb.Enter)
	equal(t, "a question is open", b.run("all('dialog[open]').length"), "0")
	s.playOn(t, "phone 0", 30)
	b.sees(`t40\s+pinned\s+100%\s+[\d.]+ [\d.]+ to [\d.]+`)
	equal(t, "pins and bans", fmt.Sprint(s.status(t).Controls),
		"{false [] [] [{{phone 1 fair hd} t40} {{phone 2 fair hd} t41} {{phone 0 fair hd} t40}]}")

	b.choose("Scope", "Every cohort")
	b.click("Ban t40")
	b.sees(`Ban t40 for every cohort\?.*removes 2 pins.*t40 for phone 1, fair network, hd content\s+t40 for phone 0`)
	b.look("ban")
	b.click("Cancel")
	equal(t, "pins after cancelling", len(s.status(t).Pins), 3)
	b.click("Ban t40", "Ban")
	b.sees("It removed 2 pins: phone 1, fair network, hd content; phone 0", `t40\s+banned`)

	b.click("Pins and bans")
	b.choose("Treatment", "t42")
	b.fill("Device", " Phone  1")
	b.click("Add ban", "Ban")
	b.sees("Banned t42 for phone 1, any network, any content")
	b.choose("Treatment", "t43")
	b.fill("Device", "next phone")
	b.choose("Network", "fair")
	b.sees("No device of exactly that name")
	b.click("Add pin", "Pin")
	b.sees(`t41\s+phone 2\s+fair\s+hd.*t43\s+next phone\s+fair\s+any.*t40\s+every device\s+any.*t42\s+phone 1\s+any`)
	equal(t, "a new cohort", post(t, s.Listen+"/rerank", deviceRequest("Next Phone", 1)).Videos[0].Treatment, "t43")
	b.look("controls")
	b.click(nameFor("Unpin", "t43", "next phone", "fair network, any content"), "Unpin")
	b.sees("Unpinned t43")
	b.click("Unban t40 for every cohort", "Unban")
	b.sees("Unbanned t40")
	equal(t, "what is left", fmt.Sprint(s.status(t).Controls), "{false [] [{{phone 1  } t42}] [{{phone 2 fair hd} t41}]}")
}

func TestTheDashboardFitsAPhone(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 2)
	long := fmt.Sprintf("%0200d", 7)
	s.playOn(t, long, 2)
	b.open(s.Admin + "/#/cohorts")
	b.sees("1 to 11 of 11")
	b.look("long-name")
	b.resize(phoneWidth)
	equal(t, "the heat map scrolls", b.run("all('.scroll').some((e) => e.scrollWidth > e.clientWidth)"), "false")
	b.click(long)
	b.centre("Ban t46")
	// Each is on the screen, with nothing over it, and all are on one line.
	equal(t, "the name, Pin and Ban", b.run(`[
		all('.treatments .key').find((e) => e.innerText === 't46'), control('Pin t46'), control('Ban t46'),
	].map((e) => {
		const box = e.getBoundingClientRect(), ban = control('Ban t46').getBoundingClientRect();
		return box.left >= 0 && box.right <= innerWidth && document.elementFromPoint(box.x + 9, ban.y + ban.height / 2) === e;
	})`), "true,true,true")
	b.click("Pin t46", "Pin")
	b.sees("Pinned to t46")
	b.look("long-name-cohort")
}

func TestTheDashboardSaysWhatGuardrailsStoppedAndWhy(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 0)
	broken := s.breakTreatment(t, "phone")
	b.open(s.Admin)
	b.sees(`Stopped by guardrails.*` + broken + `\s+Too many errors\s+\d`)
	b.look("stopped-overview")
	b.click("See those cohorts")
	b.sees("phone.*"+broken+" stopped: too many errors", "1 to 1 of 1")
	b.look("stopped-list")

	// The same device on a poor link has one play, and so borrows the stop.
	request := strings.Replace(deviceRequest("phone", 9999), "3000", "300", 1)
	post(t, s.Listen+"/report", reportOf(post(t, s.Listen+"/rerank", request).Videos[0].Ticket))
	b.open(strings.Replace(s.cohortPage("phone"), "fair", "poor", 1))
	b.sees(broken + ` is stopped on the evidence of another cohort \(phone, fair.*ends when that cohort's does`)
	b.lacks("tried again|was stopped on")
	b.look("stopped-borrowed")

	b.open(s.cohortPage("phone"))
	b.sees(broken+` was stopped on `+moment+`\. It had (9\d|100)% errors, against 0\.0% for`, broken+`\s+stopped`,
		`History.*`+moment+`\s+guardrails\s+`+broken+` was stopped`)
	b.look("stopped")
	b.click("Pin " + broken)
	b.sees("A pin overrides the guardrails")
	b.click("Cancel", "Restart onboarding")
	b.sees("It also lifts the guardrails' stops of " + broken + ` \(too many errors\)`)
	b.look("restart")
	b.click("Restart")
	b.sees("Restarted onboarding, and lifted the stops of "+broken, "which lifted the stop of "+broken)
}

const moment = `\d+ \w+ \d{4}, \d\d:\d\d \S+?`

func TestTheDashboardActsOnlyOnWhatItsOperatorSaw(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 1)
	colleague := func(action, body string) { ask[live.Status](t, s.Admin+"/api/"+action, body) }
	controls := func() string { return fmt.Sprint(s.status(t).Controls) }
	s.pin(t, "phone 0", "t40")
	b.open(s.cohortPage("phone 0"))

	x, y := b.centre("Pause tuning")
	colleague("pause", "{}")
	b.sees("Tuning is paused.*It was paused on " + moment)
	b.do(chromedp.MouseClickXY(x, y))
	b.tabTo("Resume tuning")
	for _, repeats := range []bool{false, true, true, true} {
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{
			Type: "keyDown", Key: "Enter", Code: "Enter", Text: "\r", WindowsVirtualKeyCode: 13, AutoRepeat: &repeats,
		})
		must(t, err)
	}
	equal(t, "the focus after a held Enter", b.run("nameOf(document.activeElement)"), "Cancel")
	colleague("resume", "{}")
	colleague("pause", "{}")
	b.click("Resume")
	b.sees("resume tuning was refused, since something changed after you looked: at .* UTC, tuning was paused")

	b.click("Dismiss", "Unpin")
	s.pin(t, "phone 0", "t41")
	b.sees("Pinned to t41", `Unpin t40 for phone 0`)
	b.click("Unpin")
	b.sees("The command to unpin t40 .* was refused.*t41 was pinned for .* in place of the pin of t40")
	equal(t, "the controls", controls(), "{true [] [] [{{phone 0 fair hd} t41}]}")
	b.look("refused")

	b.click("Dismiss", "Pin t42")
	b.sees("It replaces the pin of t41 there")
	b.look("replace")
	b.click("Pin")
	b.sees("Pinned t42 for phone 0, fair network, hd content, in place of t41")
	b.click("History")
	b.sees(moment + `\s+an operator\s+t42 was pinned.*t41 was pinned.*paused.*resumed.*paused.*t40 was pinned`)
	b.look("history")
}

func TestTheDashboardBansAndUnbansInTheChosenScope(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 1)
	bans := func() string { return fmt.Sprint(s.status(t).Bans, s.status(t).ScopedBans) }
	b.open(s.cohortPage("phone 0"))
	b.click("Ban t40", "Ban")
	b.sees(`t40\s+banned`)
	b.choose("Scope", "All of this device")
	b.click("Ban t40", "Ban")
	b.await("control('Ban t40').ariaDisabled")
	equal(t, "a ban that was widened", bans(), "[] [{{phone 0 fair hd} t40} {{phone 0  } t40}]")

	b.choose("Scope", "This cohort")
	b.click("Unban t40")
	b.sees("It removes 1 ban.*fair network.*These bans of it stay.*phone 0, any network")
	b.look("unban")
	b.click("Unban")
	b.sees("Unbanned t40", "History.*a ban was removed")
	b.click("Unban t40")
	b.sees("Nothing was unbanned, since the ban of t40 for phone 0, any network, any content is wider")
	equal(t, "bans", bans(), "[] [{{phone 0  } t40}]")
	b.click("Dismiss")
	b.choose("Scope", "Every cohort")
	b.click("Unban t40", "Unban")
	b.sees("Unbanned t40 for every cohort")
	equal(t, "bans", bans(), "[] []")
}

// A browser tells of a dialog's closing some time later, by when a busy page may be asking the next question.
func TestTheDashboardTakesEachAnswerForItsOwnQuestion(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 1)
	b.open(s.cohortPage("phone 0"))
	b.click("Ban t41")
	b.await("control('Cancel')")
	b.run(`new Promise((resolve) => {
		all('dialog')[0].addEventListener('close', resolve);
		control('Cancel').click();
		control('Ban t40').click();
	})`)
	b.click("Ban")
	b.sees("Banned t40")
	equal(t, "bans", fmt.Sprint(s.status(t).Controls), "{false [] [{{phone 0 fair hd} t40}] []}")
}

func TestTheDashboardKeepsAFailureUntilItIsDismissed(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 1)
	b.open(s.cohortPage("phone 0"))
	b.run(`((realFetch) => {
		window.held = [];
		window.fetch = (url, options) => (url.href.includes('api/pin')
			? new Promise((resolve, lose) => held.push({send: () => resolve(realFetch(url, options)), lose}))
			: realFetch(url, options));
	})(fetch)`)
	b.click("Pin t40", "Pin", "Pin t41", "Pin")
	b.run("held[0].lose()")
	b.sees("may not have acted")
	b.run("held[1].send()")
	b.sees("Pinned t41")
	b.click("Unpin", "Unpin")
	b.sees("Unpinned t41", "the command to pin t40 for phone 0, fair network, hd content may not have acted")
	b.look("failure")
	b.click("Dismiss")
	b.lacks("may not have acted")
}

func TestTheDashboardSaysThatNothingMatchesOnlyWhenItKnows(t *testing.T) {
	t.Parallel()
	const unknown = "No device of exactly that name"
	b, s := newBrowser(t), withPhones(t, 60)
	for i := range 60 {
		s.playOn(t, fmt.Sprint("phone ", i), 1)
	}
	s.playOn(t, "phone", 1)
	says := func(text string) string { return b.run("document.body.innerText.includes(%s)", text) }
	b.open(s.Admin + "/#/cohorts?search=phone")
	b.sees("1 to 20 of 61")

	b.click("Pins and bans")
	b.fill("Device", "tablet")
	b.sees(unknown)
	b.fill("Device", "phone")
	b.await("all('#devices option').length > 0")
	equal(t, "a device behind 50 busier matches is unknown", says(unknown), "false")
	b.holdAnswers("api/cohorts")
	b.fill("Device", "pixel 8")
	b.await("held.length > 1")
	equal(t, "a device is unknown before the answer", says(unknown), "false")

	b.open(s.Admin + "/#/cohorts?search=tablet")
	b.sees("No cohort matches")
	b.holdAnswers("api/cohorts")
	b.fill("Search devices", "")
	b.await("held.length > 1 && control('Search devices').value === ''")
	equal(t, "there are no cohorts before the answer", says("A cohort appears with its first play"), "false")
}
