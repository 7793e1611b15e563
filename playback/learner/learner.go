// Package learner is what learners have in common: one interface, and documents that know how far they have read the
// play log. Learners know one another only through the policy that they publish. It has no I/O, lock or clock.
package learner

import (
	"cmp"
	"fmt"
	"time"

	"feedfit/playback"
	"feedfit/playback/operator"
)

// Learner is pure state, for one goroutine. It keeps all that must outlive it in Documents. Each call is short,
// except Publish after a change of files or commands, so that the host can make way for requests between calls.
type Learner interface {
	// Fold counts an entry in the documents that take it. Each partition's entries come in order, and may come again.
	Fold(entry *playback.Entry, v *View)
	// Advance takes the next step of a pass over what only the leader may decide, and says whether the pass goes on.
	Advance(v *View) (more bool)
	// Publish brings the learner into line with the view and with what earlier learners have put in a new policy,
	// and adds its own part. Doing so twice changes nothing, so every replica can do it to any version of a document.
	Publish(p *playback.Policy, v *View)
	// Load takes a stored document in place of its own, or drops its own if document is nil.
	// It passes over another learner's name, and changes nothing if the document is damaged.
	Load(name string, document []byte) error
}

// View is the world outside a learner. Files and Commands are replaced and never changed.
type View struct {
	Now       time.Time
	Files     playback.Files
	Commands  *operator.Commands
	Overrides playback.Overrides // the commands' pins and bans, even during a pause
	Policy    *playback.Policy   // the last that was published
	Leads     bool
	Disputed  bool
}

// Group runs learners side by side. It is for one goroutine, which sets Now, Leads and Disputed.
type Group struct {
	View
	Documents
	Learners []Learner // in the order in which they publish

	published bool // the learners have published since the last document, files or commands came
	advancing int  // the learner whose pass is under way
}

// NewGroup returns a group with no learners yet.
func NewGroup(files playback.Files, commands *operator.Commands) *Group {
	g := &Group{Documents: newDocuments()}
	g.Set(files, commands)
	return g
}

// Set changes the files or the commands.
func (g *Group) Set(files playback.Files, commands *operator.Commands) {
	g.Files, g.Commands, g.Overrides, g.published = files, commands, commands.Overrides(files.Catalogue), false
}

// Publish gives a new policy.
func (g *Group) Publish() *playback.Policy {
	c := g.Files.Catalogue
	p := &playback.Policy{Catalogue: c, Default: c.Default(), Round: g.Commands.Round, Disputed: g.Disputed}
	for _, l := range g.Learners {
		l.Publish(p, &g.View)
	}
	g.Policy, g.published = p, true
	return p
}

// Fold counts an entry, which must follow on from Cursor.
func (g *Group) Fold(entry *playback.Entry) {
	if !g.published {
		g.Publish()
	}
	g.entries++
	for _, l := range g.Learners {
		l.Fold(entry, &g.View)
	}
	g.cursor[entry.Partition] = entry.Position
}

// Advance takes the next step of a pass over every learner, and says whether the pass goes on.
func (g *Group) Advance() (more bool) {
	if !g.published {
		g.Publish()
	}
	if g.Learners[g.advancing].Advance(&g.View) {
		return true
	}
	g.advancing = (g.advancing + 1) % len(g.Learners)
	return g.advancing > 0
}

// Load gives a stored document to its learner, or with nil takes one away.
func (g *Group) Load(name string, document []byte) (err error) {
	if document == nil {
		g.forget(name)
	}
	for _, l := range g.Learners {
		err = cmp.Or(err, l.Load(name, document))
	}
	g.published = false
	if err != nil {
		return fmt.Errorf("stored document %q is damaged: %.200s", name, err.Error())
	}
	return nil
}

// Retain drops the stored documents that are not among names, because the leader has deleted them.
func (g *Group) Retain(names []string) {
	kept := make(map[string]bool, len(names))
	for _, name := range names {
		kept[name] = true
	}
	g.dropWhere(func(d *Document) bool { return d.stored && !kept[d.name] })
}

// Rewind readies a follower to lead. It may have evicted plays of documents that are not stored,
// so it drops those documents, and goes back to the start of the log.
func (g *Group) Rewind() {
	g.dropWhere(func(d *Document) bool { return !d.stored })
	g.cursor = playback.Cursor{}
}

func (g *Group) dropWhere(matches func(*Document) bool) {
	for _, name := range g.names(matches) {
		_ = g.Load(name, nil) // Only a document can be damaged.
	}
}
