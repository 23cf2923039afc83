package live

import "math/bits"

// A partition gets a warning once it has rejected nine in ten of its latest messages, and loses it below three in four.
const (
	windowMessages = 64
	minRejected    = 10
)

// rejectWindow is what became of a partition's latest messages.
type rejectWindow struct {
	Rejected uint64 `json:"rejected"` // a bit for each, with the newest lowest
	Messages int    `json:"messages"`
	Warning  string `json:"warning,omitempty"`
}

// slide takes in some more messages, and reports whether the warning has changed.
func (w *rejectWindow) slide(messages int, rejections []rejection) (changed bool) {
	w.Rejected <<= messages
	w.Messages = min(w.Messages+messages, windowMessages)
	for _, r := range rejections {
		w.Rejected |= 1 << (messages - 1 - r.index)
	}
	before := w.Warning
	switch rejected := bits.OnesCount64(w.Rejected); {
	case 4*rejected < 3*w.Messages:
		w.Warning = ""
	case w.Warning == "" && len(rejections) > 0 && rejected >= minRejected && 10*rejected >= 9*w.Messages:
		w.Warning = "nearly all of the latest messages were rejected, as this one: " + excerpt(rejections[len(rejections)-1].cause.Error())
	}
	return w.Warning != before
}
