//go:build !race

package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"feedfit/loadtest/valkeytest"
)

// armedAnswer is a list with its client's ranking arm.
type armedAnswer struct {
	answer
	Arm struct{ Ranking string }
}

// watchLists has each of some clients play a list on a poor link. A list that is served as sent keeps them waiting
// twice as long as a plan does, and their patience is 0.5 s and a further 3.5 s on average.
func (s service) watchLists(t *testing.T, first, count int) {
	t.Helper()
	const request = `{"client_id":%d,"bandwidth_kbps":700,"count":4,"candidates":[
		{"id":1,"score":9,"size_bytes":9e6,"duration_ms":9000},{"id":2,"score":8,"size_bytes":4e5,"duration_ms":9000},
		{"id":3,"score":7,"size_bytes":4e5,"duration_ms":9000},{"id":4,"score":6,"size_bytes":4e5,"duration_ms":9000},
		{"id":5,"score":5,"size_bytes":4e5,"duration_ms":9000}]}`
	var apps errgroup.Group
	apps.SetLimit(16)
	for client := first; client < first+count; client++ {
		apps.Go(func() error {
			list, err := exchange[armedAnswer](t.Context(), s.Listen+"/rerank", fmt.Sprintf(request, client))
			if err != nil {
				return err
			}
			rng, usualMs := rand.New(rand.NewPCG(uint64(client), 0)), 6000.0
			if list.Arm.Ranking == "planned" {
				usualMs /= 4
			}
			var plays []string
			for _, video := range list.Videos {
				waitMs, watchMs, outcome := usualMs*rng.ExpFloat64(), 5000, "played"
				if patienceMs := 500 + 3500*rng.ExpFloat64(); waitMs > patienceMs {
					waitMs, watchMs, outcome = patienceMs, 0, "left_waiting"
				}
				plays = append(plays, fmt.Sprintf(`{"ticket":%q,"startup_ms":%.0f,"watch_ms":%d,"outcome":%q,"bytes":%d}`,
					video.Ticket, waitMs, watchMs, outcome, 50*watchMs))
			}
			report := fmt.Sprintf(`{"ticket":%q,"plays":[%s]}`, list.Videos[0].Ticket, strings.Join(plays, ","))
			_, err = fetch(t.Context(), s.Listen+"/report", report)
			return err
		})
	}
	must(t, apps.Wait())
}

func TestTheDashboardFollowsARollout(t *testing.T) {
	t.Parallel()
	b, dir, stop := newBrowser(t), valkeytest.MemoryDir(t), func() {}
	deploy := func(flags ...string) (s service) {
		b.open("about:blank")
		stop()
		s, stop = start(t, append(flags, "--data-dir", dir, "--rct", exampleTrial, "--holdout", "0.3")...)
		b.open(s.Admin)
		return s
	}
	s := deploy("--shadow")
	b.sees("Shadow mode is on, and this replica has made no plan yet", "Nothing is compared in shadow mode",
		`Plans assume 4\.0 s and 20% leaving, the default`)
	b.lacks("--shadow|Figures that cannot be true")
	b.look("shadow-empty")
	s.watchLists(t, 1, 20)
	b.sees(`Shadow mode\s+\d+%\s+of lists would have other.*−[\d.]+%\s+in your own scores`,
		`\+[\d.]+%\s+predicted watch time`,
		`poor\s+\d+\s+\d+%`, `Waiting, predicted and reported.*poor\s+–\s+–\s+[\d,]+ ms`,
		"It shows with the first list that is served as planned")
	b.look("shadow")
	b.explainsUnserved(s, "shadow", "is served in shadow mode")

	s = deploy("--control-share", "0.5")
	b.sees("This shows once 50 clients in each arm have")
	s.watchLists(t, 100, 900) // enough give-ups to know the patience within 15%
	const gain = `Measured gain from planning\s+A (gain|trade): .*waiting down.*watch time per client`
	b.sees(`Overview.*`+gain+`.*Predicted gain`, `−[\d.]+%\s+waiting per video, −[\d.]+% to −`,
		`poor\s+[+−][\d.]+% `, `[34]\.\d s\s+of waiting past`, "as learnt")
	b.lacks("Do not trust|Shadow mode")
	b.look("experiment")
	b.explainsUnserved(s, "control", "is in the control arm")

	deploy()
	b.sees(gain+".*in a run that ended", "Measured gain from tuning")
	b.lacks("Restart experiment")
	b.click("Restart comparison")
	b.sees("No ranking experiment is running, so none begins, and the last one's figures stay")
	b.look("launched")
	b.click("Restart")
	b.sees("The comparison with the holdout has restarted")
	b.lacks("Measured gain from tuning")
	b.sees(gain)

	// Only the control arm's apps report.
	s = deploy("--control-share", "0.5")
	for client := range 150 {
		if list := ask[armedAnswer](t, s.Listen+"/rerank", listRequest(client)); list.Arm.Ranking == "control" {
			post(t, s.Listen+"/report", fmt.Sprintf(`{"ticket":%q,"plays":[{"ticket":%[1]q}]}`, list.Videos[0].Ticket))
		}
	}
	b.sees(`Do not trust these figures\. The control arm has 100\.0% of the clients, and should have 50\.0%`)
	metrics, err := fetch(t.Context(), s.Admin+"/metrics", "")
	must(t, err)
	equal(t, "the metric warns", strings.Contains(string(metrics), "feedfit_experiment_mismatch 1\n"), true)
	b.click("Restart experiment", "Restart")
	b.sees("The experiment has restarted", "This shows once 50 clients in each arm have")
	b.lacks("Do not trust")
}

// explainsUnserved checks the playground for a client of an arm that is served as sent.
func (b *browser) explainsUnserved(s service, arm, why string) {
	b.t.Helper()
	const request = `{"client_id":%d,"bandwidth_kbps":700,"count":1,"candidates":[
		{"id":"heavy","score":9,"size_bytes":9e6,"duration_ms":9000},
		{"id":"light","score":8,"size_bytes":4e5,"duration_ms":9000}]}`
	client := 1
	for ask[armedAnswer](b.t, s.Admin+"/api/playground", fmt.Sprintf(request, client)).Arm.Ranking != arm {
		client++
	}
	b.click("Playground")
	b.fill("Request", fmt.Sprintf(request, client))
	b.sees("ranking arm is "+arm, `The plan, which is not served\s+This client `+why+`.*light.*left out.*heavy`)
	b.look("playground-" + arm)
}
