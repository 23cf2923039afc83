package completion

// Backlog stands for the rows that a table's push log held beyond its last segment when it switched to a stream.
// They were acknowledged, and until the stream has them they lie only on one server's disk.
type Backlog struct {
	Server string `json:"server"`
	// From and Bookmark are those of the end of that segment. They name the log.
	From     string `json:"from"`
	Bookmark string `json:"bookmark,omitempty"`
}

// Loss returns what is recorded if the log is gone.
func (b Backlog) Loss() Loss {
	return Loss{From: b.From, To: "the end", Cause: "the push log was lost, with any rows that were not yet written to the topic"}
}
