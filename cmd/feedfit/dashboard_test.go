//go:build !race

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"feedfit/loadtest/valkeytest"
)

// withPhones starts a tuned service that has had a play from "phone 0", "phone 1" and so on.
func withPhones(t *testing.T, phones int) service {
	s, _ := start(t, "--data-dir", t.TempDir(), "--rct", exampleTrial)
	for i := range phones {
		s.playOn(t, fmt.Sprint("phone ", i), 1)
	}
	return s
}

func TestTheDashboardWorksByKeyboardAndKeepsNamesText(t *testing.T) {
	t.Parallel()
	const device = `<img src=x onerror=alert(1)>&"#?`
	b, s := newBrowser(t), withPhones(t, 29)
	s.playOn(t, device, 1)
	b.open(s.Admin)
	b.sees("30 lists", regexp.QuoteMeta(device))
	b.enter("Cohorts")
	b.sees("1 to 20 of 38")
	b.enter("Next")
	b.sees("21 to 38 of 38")
	equal(t, "the focus on the last page", b.run("nameOf(document.activeElement)"), "Next")
	b.tabTo("Search devices")
	b.press("ONERROR")
	b.sees("1 to 1 of 1")
	b.enter(device)
	b.sees(regexp.QuoteMeta(device)+".*bootstrap", "0 of 6 treatments measured")

	pinned, banned := treatmentAt(t, -1), treatmentAt(t, -2)
	b.enter("Pin "+pinned, "Pin")
	b.sees("It is pinned")
	b.enter("Ban "+banned, "Ban")
	b.sees(banned + `\s+banned`)
	equal(t, "the focus after a ban", b.run("nameOf(document.activeElement)"), "Ban "+banned)
	equal(t, "images", b.run("all('body > :not(header) img').length"), "0")
	b.enter("Unpin", "Unpin")
	b.sees("It is measuring")
	b.enter("Restart onboarding", "Restart")
	b.sees("Restarted onboarding")
	b.enter("Pause tuning")
	b.press(kb.Escape)
	b.awaitRefresh()
	equal(t, "paused and pins", fmt.Sprint(s.status(t).Paused, s.status(t).Pins), "false []")
}

func TestTheDashboardLosesNoClickKeyOrSelectionToARefresh(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 3)
	b.open(s.Admin)
	b.sees("3 lists", "phone 2", "Pause tuning")
	b.run("window.before = all('a, button')")

	x, y := b.centre("Pause tuning")
	b.do(chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.awaitRefresh()
	b.do(chromedp.MouseEvent(chromedp.MouseReleased, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.tabTo("Pause")
	b.awaitRefresh()
	b.press(" ")
	b.sees("Tuning is paused")
	equal(t, "the focus after the question", b.run("nameOf(document.activeElement)"), "Pause tuning")
	b.enter("Resume tuning", "Resume")
	b.lacks("Tuning is paused")

	// The selected count and the row that has the keyboard both have reason to change.
	b.run(`control('phone 2').focus()`)
	b.run(`getSelection().selectAllChildren(all('.key').find((e) => e.innerText === '3 lists'))`)
	s.playOn(t, "phone 2", 5)
	b.sees("8 reports", "Selected text is not updated", "phone 0.*phone 1.*phone 2")
	b.awaitRefresh()
	equal(t, "the selection", b.run("getSelection()"), "3 lists")
	equal(t, "the focus", b.run("nameOf(document.activeElement)"), "phone 2")
	b.run("getSelection().removeAllRanges() ?? document.activeElement.blur()")
	b.sees("8 lists", "phone 2.*phone 0.*phone 1")
	equal(t, "controls that were replaced", b.run("before.filter((e) => !e.isConnected).map(nameOf)"), "")
}

func TestTheDashboardExportsWhatIsFilteredAndBackKeepsTheFilter(t *testing.T) {
	t.Parallel()
	b, s, folder := newBrowser(t), withPhones(t, 12), t.TempDir()
	_, err := chromedp.Call(b.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllow, DownloadPath: folder,
		BrowserContextID: chromedp.FromContext(b.ctx).BrowserContextID,
	})
	must(t, err)
	exported := func() string {
		b.click("Export CSV")
		var text []byte
		b.waitFor("download", func() bool {
			text, _ = os.ReadFile(filepath.Join(folder, "cohorts.csv"))
			return len(text) > 0
		})
		must(t, os.Remove(filepath.Join(folder, "cohorts.csv")))
		devices := map[string]bool{}
		for _, row := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
			devices[strings.Split(row, ",")[0]] = true
		}
		return fmt.Sprint(devices)
	}
	b.open(s.Admin + "/#/cohorts")
	b.fill("Search devices", "phone 1")
	b.choose("Phase", "bootstrap")
	b.sees("1 to 3 of 3")
	equal(t, "the export", exported(), "map[phone 1:true phone 10:true phone 11:true]")

	b.click("phone 10")
	b.sees("Restart onboarding")
	b.run("history.back()")
	b.sees("1 to 3 of 3")
	equal(t, "the filter", b.run("[control('Search devices').value, control('Phase').value]"), "phone 1,bootstrap")
	b.choose("Phase", "ready")
	b.sees("No cohort matches")
	equal(t, "the export of no cohorts", exported(), "map[]")
}

func TestTheDemoTellsItsStoryOnTheDashboard(t *testing.T) {
	t.Parallel()
	b, out, scratch := newBrowser(t), new(transcript), valkeytest.MemoryDir(t)
	demo := command(t, "demo", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0", "--duration", "5m")
	demo.Env, demo.Stdout = append(demo.Env, "TMPDIR="+scratch, "FEEDFIT_VALKEY=not for the demo"), out
	must(t, demo.Start())
	addresses := out.await(t, `Dashboard: +(\S+)\nThe new device: (\S+)`)
	b.open(addresses[2])
	b.sees("Simulated data", "simulated new phone.*(bootstrap|guided)")
	b.open("about:blank")
	out.await(t, "guided phase")
	out.await(t, "ready phase")
	b.open(addresses[2])
	b.sees("It measured its own set", `t\d\d\s+\d+%\s+[\d.]+ [\d.]+ to [\d.]+\s+[\d.]+ [\d.]+ to [\d.]+`)
	b.look("cohort")
	for name, patterns := range map[string][]string{
		"overview": {
			`\+\d+%\s+expected watch time`, `\d+%\s+of measurements`,
			`\+[\d.]+\s+points, with a 95% interval of \+`, `[1-9]\d*\s+lists a second`,
			`[\d.]+%\s+watch time per client`, `\d s\s+of waiting past`,
		},
		"cohorts":    {"1 to 20 of"},
		"playground": {"The stock app.*The plan"},
	} {
		b.open(addresses[1] + "#/" + name)
		b.sees(append(patterns, "Simulated data")...)
		b.await("!all(`#banners p`).length")
		if name == "overview" && *screenshots != "" {
			time.Sleep(12 * time.Second) // for its lines to fill
		}
		b.look(name)
	}
	b.open("about:blank")
	out.await(t, "Drift: ")
	out.await(t, "Traffic has followed")
	t.Log(out.await(t, `(?s).*`)[0])
	must(t, demo.Process.Signal(os.Interrupt))
	must(t, demo.Wait())
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("the demo left %v", left)
	}
}

// holdAnswers keeps back the answers from an address, until the test calls each one's function in the page's held.
func (b *browser) holdAnswers(address string) {
	b.t.Helper()
	b.run(`((address, realFetch) => {
		window.held = [];
		window.fetch = async (url, options) => {
			const response = await realFetch(url, options);
			if (!url.href.includes(address)) return response;
			const text = await response.text();
			await new Promise((release) => held.push(release));
			return Object.assign(response, {text: async () => text, json: async () => JSON.parse(text)});
		};
	})(%s, fetch)`, address)
	b.await("held.length === 1")
}

func TestTheDashboardDropsAnAnswerThatWasOvertaken(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 0)
	for device, page := range map[string]string{"first": s.Admin, "second": s.cohortPage("second")} {
		b.open(page)
		b.holdAnswers("api/cohort")
		s.playOn(t, device, 1)
		b.run("document.dispatchEvent(new Event('visibilitychange'))")
		b.await("held.length === 2")
		b.run("held[1]()")
		shown := device + `\s+fair.*bootstrap`
		b.sees(shown)
		b.run("held[0]()")
		equal(t, device+" is still shown", regexp.MustCompile("(?s)"+shown).MatchString(b.text()), true)
	}
}

func TestTheDashboardKeepsTheKeyboardsRowWhenASearchIsAnswered(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 2)
	b.open(s.Admin + "/#/cohorts")
	b.sees("1 to 10 of 10")
	b.holdAnswers("api/cohorts")
	b.fill("Search devices", "phone 1")
	b.await("held.length === 2")
	b.tabTo("phone 1")
	b.run("held[1]()")
	b.sees("1 to 1 of 1")
	equal(t, "the row has the focus", b.run("document.activeElement === control('phone 1')"), "true")
}
