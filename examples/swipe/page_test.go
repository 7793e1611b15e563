//go:build !race

package main

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// until waits for an expression in the page to be true. $ and $$ find elements.
func (b *tab) until(expression string) {
	b.t.Helper()
	const helpers = "((s) => document.querySelector(s)), ((s) => [...document.querySelectorAll(s)])"
	check := "(($, $$) => Boolean(" + expression + "))(" + helpers + ")"
	for end := time.Now().Add(time.Minute); !evaluate[bool](b, check); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(end) {
			b.t.Fatalf("never true: %s\n%s", expression, evaluate[string](b, "document.body.innerText"))
		}
	}
}

// drag puts a finger on a phone, moves it up and to the right, and lifts it.
func (b *tab) drag(up, right float64) {
	b.t.Helper()
	for _, touch := range []input.DispatchTouchEventParams{
		{Type: input.DispatchTouchEventTypeTouchStart, TouchPoints: []*input.TouchPoint{{X: 100, Y: 450}}},
		{Type: input.DispatchTouchEventTypeTouchMove, TouchPoints: []*input.TouchPoint{{X: 100 + right, Y: 450 - up}}},
		{Type: input.DispatchTouchEventTypeTouchEnd, TouchPoints: []*input.TouchPoint{}},
	} {
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, touch)
		must(b.t, err)
	}
}

// openOnAPhone counts each lane's videos in its `shown`, once the first is there.
func openOnAPhone(t *testing.T, handler http.Handler, query string) *tab {
	phone := newTab(t)
	phone.do(chromedp.EmulateViewport(390, 780, chromedp.EmulateMobile, chromedp.EmulateTouch),
		chromedp.Navigate(serve(t, handler).URL+"/?seed=1&"+query))
	phone.until(`$('section') && $$('section').every((s) => s.querySelector('video'))`)
	phone.until(`$$('section').map((s) => new MutationObserver((changes) => {
		s.shown = (s.shown ?? 0) + changes.flatMap((change) => [...change.addedNodes]).length;
	}).observe(s.querySelector('.stage'), { childList: true }))`)
	return phone
}

func shown(count int) string {
	return fmt.Sprintf(`$$('section').every((s) => (s.shown ?? 0) === %d)`, count)
}

const (
	playing = `$$('section').length && $$('section').every((s) => s.dataset.state === 'playing' &&
		s.querySelector('video:last-child').currentTime > 0)`
	paused = `$('section').dataset.state === 'paused' && $$('video').every((video) => video.paused)`
)

// pausesDuringASeek taps while the video goes back to its start, as it does at each loop.
const pausesDuringASeek = `new Promise((resolve) => {
	const video = document.querySelector('video:last-child');
	video.addEventListener('seeking', () => {
		document.body.dispatchEvent(new KeyboardEvent('keydown', { key: ' ', bubbles: true }));
		resolve(video.paused);
	}, { once: true });
	video.currentTime = 0;
})`

func TestThePageFollowsTouchAndKeys(t *testing.T) {
	t.Parallel()
	phone := openOnAPhone(t, newTestSite(t, "mp4/low.mp4").routes(), "link=10000")
	phone.until(playing)
	phone.drag(200, 0)
	phone.until(shown(1) + "&&" + playing)
	phone.drag(0, 150) // A sideways swipe is no tap, so the next one pauses.
	phone.drag(0, 0)
	phone.until(paused)
	phone.do(chromedp.KeyEvent(kb.ArrowUp))
	phone.until(shown(2) + "&&" + playing)
	if !evaluate[bool](phone, pausesDuringASeek) {
		t.Error("a tap during a seek did not pause the video")
	}

	// A control that was clicked keeps no keys, and a new link keeps the session.
	phone.do(chromedp.Click(chromedp.CSS("#mute")), chromedp.KeyEvent(" "))
	phone.until(playing + `&& $('#mute').ariaPressed === 'true' && !$('video:last-child').muted`)
	phone.until(`($('#link').focus(), $('#link').value = '700', $('#link').dispatchEvent(new Event('change')))`)
	phone.do(chromedp.KeyEvent(kb.ArrowDown))
	phone.until(shown(3) + `&& $('#link').value === '700'`)
	phone.until(`parseFloat(/link (.*)/.exec($('.quality').textContent)?.[1]) < 2`)
	phone.until(playing + `&& !$('video:last-child').muted`)

	// An unload listener keeps a page out of the back-forward cache, so Back loads it again.
	phone.until("addEventListener('unload', () => {}) ?? true")
	phone.do(chromedp.Navigate("about:blank"), chromedp.NavigateBack())
	phone.until(`$('#link').value === '700' && parseFloat(/link (.*)/.exec($('.quality').textContent)?.[1]) < 1`)
}

func TestATapOnTheSpinnerShowsThatItPaused(t *testing.T) {
	t.Parallel()
	routes := newTestSite(t, "mp4/low.mp4").routes()
	routes.HandleFunc("GET /viewers/{viewer}/media/mp4/", func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	phone := openOnAPhone(t, routes, "link=700")
	phone.drag(0, 0)
	phone.until(paused)
	phone.drag(0, 0)
	phone.until(`$('section').dataset.state === 'starting'`)

	// The events carry their own times, so that a busy machine does not change the gesture.
	const countSwipes = `(async (deltas, everyMs) => {
		const { listenForGestures } = await import('/gestures.js');
		let swipes = 0;
		listenForGestures(document.createElement('p'), { swipe: () => swipes++ });
		for (const [i, deltaY] of deltas.entries()) {
			dispatchEvent(Object.defineProperty(new WheelEvent('wheel', { deltaY }), 'timeStamp', { value: i * everyMs }));
		}
		return swipes;
	})`
	const flick = `Array.from({ length: 90 }, (_, i) => Math.ceil(30 * i * 0.9 ** i) + 2)`
	if swipes := evaluate[int](phone, countSwipes+"(Array(30).fill(120), 50)"); swipes != 15 {
		t.Errorf("thirty notches of a wheel made %d swipes", swipes)
	}
	if swipes := evaluate[int](phone, countSwipes+"("+flick+", 16)"); swipes != 1 {
		t.Errorf("one flick of a touchpad made %d swipes", swipes)
	}
}

// fits is true if nothing is off the page, and no lane's caption is over its figures or cut off.
const fits = `$$('header > :not(h1), footer > *, section').every((e) => {
		const { left, right, bottom } = e.getBoundingClientRect();
		return left >= 0 && right <= visualViewport.width + 0.5 && bottom <= visualViewport.height + 0.5;
	}) && $$('section').every((s) => {
		const [lane, score, caption] = [s, ...s.querySelectorAll('.score, .caption')].map((e) => e.getBoundingClientRect());
		return score.bottom <= caption.top + 0.5 && caption.bottom <= lane.bottom + 0.5;
	})`

func TestCompareKeepsItsLanesInStepAndFitsAnyScreen(t *testing.T) {
	t.Parallel()
	phone := openOnAPhone(t, newTestSite(t, "short/master.m3u8").routes(), "link=10000&compare=true")
	phone.until(playing + ` && $$('h2').map((h) => h.textContent).join() === 'Tuned app,With feedfit'`)
	phone.until(`$$('.waited').every((figure) => parseFloat(figure.textContent) > 0)`)
	phone.until(`/Waiting is/.test($('#hint').textContent)`)
	for range 30 {
		phone.do(chromedp.KeyEvent(kb.ArrowDown))
		if !evaluate[bool](phone, `new Set([...document.querySelectorAll('section')].map((s) => s.shown)).size === 1`) {
			t.Fatal("the lanes are out of step")
		}
	}
	phone.until(playing + `&& $('section').shown >= 6`)
	for _, size := range [][2]int64{{320, 568}, {802, 293}, {568, 320}, {1280, 800}} {
		phone.do(chromedp.EmulateViewport(size[0], size[1], chromedp.EmulateMobile))
		phone.until(fmt.Sprintf("innerWidth === %d && %s", size[0], fits))
	}
}

func TestThePageOutlastsItsServerAndFeedfit(t *testing.T) {
	t.Parallel()
	var current atomic.Pointer[http.ServeMux]
	current.Store(newTestSite(t, "mp4/low.mp4").routes())
	phone := openOnAPhone(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		routes := current.Load()
		if routes == nil {
			panic(http.ErrAbortHandler)
		}
		routes.ServeHTTP(w, r)
	}), "link=10000")
	phone.until(playing)
	current.Store(nil)
	for range 8 {
		phone.do(chromedp.KeyEvent(kb.ArrowDown))
	}
	phone.until(`/Can't reach/.test($('#hint').textContent) && $('section').dataset.state === 'failed'`)

	// The new server knows no viewer, and its feedfit is down.
	restarted := newTestSite(t, "mp4/low.mp4")
	down := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadGateway)
	}))
	restarted.feedfit.URL, restarted.reports = down.URL, down.Config.Handler
	current.Store(restarted.routes())
	phone.until(playing + `&& /Swipe up/.test($('#hint').textContent)`)
	// A second plan may have been on its way as the server went, and its videos come first.
	phone.until(`/feedfit is down/.test($('h2').textContent) || $('#next').click()`)
	phone.until(playing)

	current.Store(newTestSite(t, "mp4/low.mp4").routes())
	phone.until(`$('h2').textContent === 'With feedfit' || $('#next').click()`)
	phone.until(playing)
}
