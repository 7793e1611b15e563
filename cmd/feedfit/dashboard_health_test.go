//go:build unix && !race

package main

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"feedfit/loadtest/valkeytest"
)

func TestTheDashboardExplainsItselfAndWarnsOfTrouble(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	s, process := spawn(t, "--data-dir", t.TempDir(), "--max-plays", "20")
	b.open(s.Admin)
	b.sees("No lists yet", "--trial-share", "A cohort appears with its first play",
		"Measured gain from planning.*--control-share")
	b.look("empty")
	b.click("What the terms mean")
	b.sees(`QoE\s+Quality of experience`, `Top M\s+The first M videos in the recommender's order`)

	s.playOn(t, "a", 60)
	for client := range 100 {
		ticket := post(t, s.Listen+"/rerank", deviceRequest("a", client+1)).Videos[0].Ticket
		post(t, s.Listen+"/report", fmt.Sprintf(`{"ticket":%q,"downloads":[{"bytes":1e6,"duration_ms":0.2}]}`, ticket))
	}
	for range 7 {
		if _, err := fetch(t.Context(), s.Listen+"/rerank", "{}"); err == nil {
			t.Fatal("a request with no candidates was served")
		}
	}
	b.sees("160 lists", "7 refused: 7 with 400", `[\d.]+%\s+of clients have their plays kept`,
		`100%\s+of 100 downloads were skipped\s+too_quick`)
	b.look("warnings")

	valkeytest.Freeze(t, process.Process)
	defer func() { must(t, process.Process.Signal(syscall.SIGCONT)) }()
	stoppedAt := time.Now()
	b.sees("The service has not answered for over 3 seconds. What is shown may be from")
	t.Log("the warning came after", time.Since(stoppedAt))
	equal(t, "the figures are greyed", b.run("getComputedStyle(all('main')[0]).filter"), "grayscale(1)")
	b.look("hung")
	must(t, process.Process.Signal(syscall.SIGCONT))
	b.lacks("The service")
}

func TestTheDashboardGivesATreatmentOneColour(t *testing.T) {
	t.Parallel()
	b, s := newBrowser(t), withPhones(t, 1)
	const colours = `all('.bar .treatment, .badges .key').map((e) => e.textContent.slice(0, 3) + ' ' +
		getComputedStyle(e, e.matches('.key') ? '::before' : null).backgroundColor)`
	b.open(s.Admin + "/#/cohorts")
	b.sees("1 to 9 of 9")
	b.run("window.inBars = " + colours)
	b.click("Treatments")
	b.sees("Compare with.*t46")
	b.run("window.inList = " + colours)
	equal(t, "bars were drawn", b.run("inBars.length > 20"), "true")
	equal(t, "bars of another colour", b.run("inBars.filter((colour) => !inList.includes(colour))"), "")
	equal(t, "colours", b.run("new Set(inList.map((colour) => colour.slice(3))).size"), "16")
}

func TestTheDashboardOnTwoReplicasOutlastsValkey(t *testing.T) {
	t.Parallel()
	valkey, b := valkeytest.StartDurable(t), newBrowser(t)
	first := newReplica(t, valkey.URL())
	second, _ := spawn(t, "--valkey", valkey.URL()) // It lacks the first one's trial file.
	valkeytest.Eventually(t, "the first replica takes a play", func() bool { return first.shows(t, "feedfit_store_up 1") })
	first.playOn(t, "phone", 1)
	b.open(first.cohortPage("phone"))
	b.click("Pin t40", "Pin")
	b.sees("Pinned to t40")
	b.open(second.Admin)
	b.sees("This replica's catalogue differs", `phone\s+fair\s+hd\s+bootstrap\s+pinned`)

	valkey.Stop()
	b.sees("Tuning cannot be read or changed. Lists are still served.*may be from", `phone\s+fair\s+hd`)
	equal(t, "the treatment", post(t, second.Listen+"/rerank", deviceRequest("phone", 1)).Videos[0].Treatment, "t40")
	b.sees(`1 list\b`)
	b.click("Pause tuning", "Pause")
	b.sees("The command to pause tuning failed: the store is unavailable")
	b.look("valkey-down")

	b.open(first.Admin)
	b.sees("Tuning cannot be read or changed", `1 list\b`)
	for page, text := range map[string]string{"Playground": "The stock app.*The plan", "Treatments": `t31\s+default`} {
		b.click(page)
		b.sees(text)
	}
	b.click("Pins and bans")
	b.sees("Pins and bans cannot be shown")
	valkey.Restart()
	b.sees(`t40\s+phone\s+fair\s+hd`)
	b.lacks("Tuning cannot|Tuning is paused")
	b.click("Pause tuning", "Pause")
	b.sees("Tuning is paused")
	b.open(second.Admin + "/#/playground")
	b.sees("Tuning is paused")
}
