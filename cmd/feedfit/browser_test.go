// The race detector would spend minutes compiling the browser's protocol.

//go:build !race

package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"feedfit/loadtest/chromiumtest"
)

var screenshots = flag.String("screenshots", "", "folder to save the dashboard's pages in")

// browser is a tab that fails the test on any error in a page.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// pageHelpers run before each page's own scripts.
const pageHelpers = `
	window.faults = [];
	window.alert = (text) => faults.push(text);
	for (const name of ['error', 'unhandledrejection', 'securitypolicyviolation'])
		addEventListener(name, (e) => faults.push(name + ' ' + (e.message ?? e.reason ?? e.blockedURI)));
	window.all = (selector, within = document) => [...within.querySelectorAll(selector)];
	window.nameOf = (e) => e.ariaLabel ?? e.labels?.[0]?.firstChild.data ?? e.innerText;
	window.control = (name) => all('a, button, input, select, textarea, summary',
		document.querySelector('dialog[open]') ?? document).find((e) => nameOf(e) === name);
	window.aim = null;
	for (const name of ['mousedown', 'mouseup', 'click']) addEventListener(name, (e) => {
		if (!aim) return;
		aim.missed ||= !aim.control.contains(e.target);
		if (aim.missed) {
			e.preventDefault();
			e.stopImmediatePropagation();
		} else if (name === 'click') aim.hit = true;
	}, true);
	window.refreshes = 0;
	new PerformanceObserver((list) => {
		refreshes += list.getEntries().filter((entry) => entry.name.includes('api/status')).length;
	}).observe({type: 'resource'});`

// unpainted leaves layout, focus and clicks as they are, and saves the browser its painting.
const unpainted = `
	document.adoptedStyleSheets = [new CSSStyleSheet()];
	document.adoptedStyleSheets[0].replaceSync('html, dialog, ::backdrop { opacity: 0 }');`

func newBrowser(t *testing.T) *browser {
	b := &browser{t, chromiumtest.NewTab(t)}
	b.resize(desktopWidth)
	script := page.AddScriptToEvaluateOnNewDocumentParams{Source: pageHelpers}
	if *screenshots == "" {
		script.Source += unpainted
	}
	_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, script)
	must(t, err)
	return b
}

const desktopWidth, phoneWidth = 1280, 360

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, actions...))
}

func (b *browser) resize(width int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, 860))
	b.await(fmt.Sprint("innerWidth === ", width))
}

// run gives a JavaScript expression's value as text. Each %s in it is one of the texts, quoted.
func (b *browser) run(script string, texts ...string) string {
	b.t.Helper()
	if len(texts) > 0 {
		quoted := make([]any, len(texts))
		for i, text := range texts {
			quoted[i], _ = json.Marshal(text) // A string always can be.
		}
		script = fmt.Sprintf(script, quoted...)
	}
	text, err := chromedp.Run(b.ctx,
		chromedp.Evaluate[string]("(async () => String(await ("+script+")))()", chromedp.EvalAwaitPromise))
	must(b.t, err)
	return text
}

// await waits for a JavaScript condition to hold.
func (b *browser) await(condition string, texts ...string) {
	b.t.Helper()
	b.waitFor(fmt.Sprint(condition, texts), func() bool { return b.run("!!("+condition+")", texts...) == "true" })
}

func (b *browser) waitFor(what string, holds func() bool) {
	b.t.Helper()
	const longest, slowestPoll = 45 * time.Second, 300 * time.Millisecond
	for began := time.Now(); !holds(); time.Sleep(min(10*time.Millisecond+time.Since(began)/2, slowestPoll)) {
		if time.Since(began) > longest {
			b.t.Fatalf("no %s in:\n%s\n%s", what, b.text(), b.run("faults"))
		}
	}
}

// awaitRefresh returns once the page has been drawn from newer data.
func (b *browser) awaitRefresh() {
	b.t.Helper()
	b.await("refreshes >= 2 + " + b.run("refreshes"))
}

// text leaves out the marks that isolate right-to-left names.
func (b *browser) text() string {
	return b.run(`document.body.innerText.replace(/[\u2068\u2069]/g, '')`)
}

func (b *browser) open(url string) {
	b.t.Helper()
	if b.run("location.href") != "about:blank" { // Otherwise only the part after the # may change.
		b.do(chromedp.Navigate("about:blank"))
	}
	b.do(chromedp.Navigate(url))
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// tabTo reaches a control by the keyboard alone.
func (b *browser) tabTo(name string) {
	b.t.Helper()
	b.await("control(%s)", name)
	for range 200 {
		b.press(kb.Tab)
		if b.run("nameOf(document.activeElement)") == name {
			return
		}
	}
	b.t.Fatal("the keyboard cannot reach", name)
}

// enter works each control in turn by the keyboard.
func (b *browser) enter(names ...string) {
	b.t.Helper()
	for _, name := range names {
		b.tabTo(name)
		b.press(kb.Enter)
	}
}

// centre scrolls to a control, and gives its place on the screen.
func (b *browser) centre(name string) (x, y float64) {
	b.t.Helper()
	b.await("control(%s)", name)
	_, err := fmt.Sscan(b.run(`((e) => {
		e.scrollIntoView({block: 'center'});
		const box = e.getClientRects()[0];
		return (box.x + box.width / 2) + ' ' + (box.y + box.height / 2);
	})(control(%s))`, name), &x, &y)
	must(b.t, err)
	return x, y
}

// click works each control in turn by the mouse.
func (b *browser) click(names ...string) {
	b.t.Helper()
	for _, name := range names {
		b.clickNumber(name, 1)
	}
}

// clickNumber gives a control the first or second click of a series. The page may move after the mouse is aimed, so
// a click that lands elsewhere is kept from the page, and aimed again. The control gets exactly one.
func (b *browser) clickNumber(name string, number int) {
	b.t.Helper()
	b.waitFor("click on "+name, func() bool {
		x, y := b.centre(name)
		b.run("aim = {control: control(%s), missed: !control(%[1]s)}", name)
		b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(number)))
		return b.run("aim.hit") == "true"
	})
	b.run("aim = null")
}

// fill replaces a field's text, as a paste would.
func (b *browser) fill(name, text string) {
	b.t.Helper()
	b.click(name)
	b.run("document.activeElement.select()")
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	must(b.t, err)
}

// choose picks one of a select's options by the keyboard.
func (b *browser) choose(name, option string) {
	b.t.Helper()
	b.await("[...control(%s)?.options ?? []].some((option) => option.text === %s)", name, option)
	b.run("control(%s).focus()", name)
	b.press(kb.Home)
	place, err := strconv.Atoi(b.run("[...control(%s).options].findIndex((option) => option.text === %s)", name, option))
	must(b.t, err)
	b.press(strings.Repeat(kb.ArrowDown, place))
	b.await("control(%s).selectedOptions[0].text === %s", name, option)
}

// sees waits for the page's text to match every pattern.
func (b *browser) sees(patterns ...string) {
	b.t.Helper()
	var text string
	for _, pattern := range patterns {
		if wanted := regexp.MustCompile("(?s)" + pattern); !wanted.MatchString(text) {
			b.waitFor(pattern, func() bool {
				text = b.text()
				return wanted.MatchString(text)
			})
		}
	}
	if faults := b.run("faults"); faults != "" {
		b.t.Error(faults)
	}
}

// lacks waits for the page's text not to match.
func (b *browser) lacks(pattern string) {
	b.t.Helper()
	unwanted := regexp.MustCompile("(?s)" + pattern)
	b.waitFor("end to "+pattern, func() bool { return !unwanted.MatchString(b.text()) })
}

// overflowing lists what scrolls sideways: the page, or any list in it.
const overflowing = `all('html, .scroll:has(.list), dialog[open]').filter((e) => e.scrollWidth > e.clientWidth + 1)
	.map((e) => e.localName + ' ' + e.innerText.slice(0, 40))`

// look checks the page in light and dark, on a phone and a desktop, and saves it if asked to.
func (b *browser) look(name string) {
	b.t.Helper()
	if broken := regexp.MustCompile(`.*(–%|NaN|undefined|Invalid Date|\[object).*`).FindString(b.text()); broken != "" {
		b.t.Errorf("%s says %q", name, broken)
	}
	backgrounds := map[string]bool{}
	for _, width := range []int64{phoneWidth, desktopWidth} {
		b.resize(width)
		if wide := b.run(overflowing); wide != "" {
			b.t.Errorf("%s is wider than %d px: %s", name, width, wide)
		}
		if width == phoneWidth && *screenshots == "" { // The colours do not depend on the width.
			continue
		}
		for _, scheme := range []string{"dark", "light"} {
			features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
			must(b.t, err)
			backgrounds[b.run("getComputedStyle(document.body).backgroundColor")] = true
			b.save(fmt.Sprintf("%s-%d-%s.png", name, width, scheme))
		}
	}
	if len(backgrounds) != 2 {
		b.t.Errorf("%s has the backgrounds %v", name, backgrounds)
	}
}

func (b *browser) save(name string) {
	if *screenshots == "" {
		return
	}
	b.run("scrollTo(0, 0)")
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	must(b.t, err)
	must(b.t, os.WriteFile(filepath.Join(*screenshots, name), picture, 0o666))
}
