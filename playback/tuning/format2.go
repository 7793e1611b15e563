package tuning

// archived is format 2's copy of a cohort from before a change of files.
type archived struct {
	stage
	Scores []score `json:"scores"`
}

// unarchive keeps what such copies knew that the cohort does not.
func (c *cohort) unarchive() {
	for _, old := range c.Archive {
		for _, s := range old.Scores {
			if c.score(s.Treatment) == nil && c.arm(s.Treatment) == nil {
				c.Scores = append(c.Scores, s)
			}
		}
		c.Interrupted = &old.stage
	}
	c.Archive = nil
}
