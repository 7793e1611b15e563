//go:build unix && !race

package main

import (
	"fmt"
	"testing"
)

func TestTheDashboardFollowsARollout(t *testing.T) {
	b, v, dir := newBrowser(t), newViewers(t), t.TempDir()
	s, stop := start(t, "--data-dir", dir, "--shadow")
	b.open(s.Admin)
	b.sees("Measured gain from planning.*--control-share", `Plans assume 4\.0 s and 20% leaving, the default`)
	v.visit(0, 200, s)
	b.sees(`Shadow mode\s+\d+%\s+of lists would have other.*−[\d.]+%\s+in your own scores`,
		`\+[\d.]+%\s+predicted watch time`,
		`poor\s+\d+\s+\d+%`, `Waiting, predicted and reported.*poor\s+–\s+–\s+[\d,]+ ms`)
	b.look("shadow")
	b.open("about:blank")
	stop()

	s, _ = start(t, "--data-dir", dir, "--control-share", "0.5")
	b.open(s.Admin)
	b.sees("This shows once 50 clients in each arm have")
	v.visit(200, 3000, s) // enough give-ups to know the patience within 15%
	b.sees(`Overview.*Measured gain from planning\s+A (gain|trade): .*waiting down.*watch time per client.*Predicted gain`,
		`−[\d.]+%\s+waiting per video, −[\d.]+% to −`,
		`poor\s+[+−][\d.]+% `, `[34]\.\d s\s+of waiting past`, "as learnt")
	b.lacks("Do not trust|Shadow mode")
	b.look("experiment")
	b.click("Restart experiment", "Restart")
	b.sees("The experiment has restarted", "This shows once 50 clients in each arm have")

	// Only the control arm's apps report.
	for client := range 500 {
		list := ask[struct {
			answer
			Arm struct{ Ranking string }
		}](t, s.Listen+"/rerank", listRequest(client))
		if list.Arm.Ranking == "control" {
			post(t, s.Listen+"/report", fmt.Sprintf(`{"ticket":%q,"plays":[{"ticket":%[1]q}]}`, list.Videos[0].Ticket))
		}
	}
	b.sees(`Do not trust these figures\. The control arm has 100\.0% of the clients, and should have 50\.0%`)
	eventually(t, "the metric warns", func() bool { return s.shows(t, "feedfit_experiment_mismatch 1") })
}
