package workload

import (
	"strconv"
	"strings"
)

var ticketColumns = []Column{
	{Name: "opened", Type: "LONG", Raw: true},
	{Name: "author", Type: "STRING"},
	{Name: "page", Type: "STRING"},
	{Name: "subject", Type: "STRING"},
	{Name: "body", Type: "STRING", Raw: true},
	{Name: "minutes", Type: "INT", Metric: true, Raw: true},
}

const vocabulary = 40_000

var wordRanks = zipf(vocabulary)

// word returns a made-up word. The commonest are the shortest.
func word(rank int64) string {
	const consonants, vowels = "tnsrlkmpdgbv", "eaiou"
	var letters []byte
	for n := rank + 1; n > 0; n /= int64(len(consonants) * len(vowels)) {
		letters = append(letters, consonants[n%int64(len(consonants))], vowels[n/int64(len(consonants))%int64(len(vowels))])
	}
	return string(letters)
}

func words(r *random, n int64, separator string) string {
	drawn := make([]string, n)
	for i := range drawn {
		drawn[i] = word(wordRanks.draw(r))
	}
	return strings.Join(drawn, separator)
}

// Tickets returns the tickets of a help desk. Nearly all of its bytes are text, of which some repeats and some does not.
func Tickets(seed uint64, rows int64) *Table {
	// skewed returns a generator for one of so many things, of which a few are drawn far more often than the others.
	skewed := func(r *random, things int64) random {
		x := r.next()
		return newRandom(seed, forShared, int64(scale(scale(scale(x, x), x), uint64(things+1))))
	}
	row := func(e *encoder, n int64) {
		r := newRandom(seed, forRow, n)
		author, page, subject := skewed(&r, rows/6), skewed(&r, rows/3), skewed(&r, rows/10)
		e.number(logsBegin + 100*n)
		e.text(words(&author, 2, ".") + "@" + word(author.between(0, 2000)) + ".example")
		e.text("https://" + word(page.between(0, 500)) + ".example/" + words(&page, 3, "/"))
		e.text(words(&subject, 5, " "))
		e.text(words(&r, r.between(4, 30), " "))
		e.number(durations.draw(&r))
	}
	parameters := func(r *random) []string {
		return []string{"{word}", word(r.between(4000, 9000)), "{short}", word(r.between(60, 200)), "{n}", strconv.FormatInt(r.between(5, 40), 10)}
	}
	table := &Table{Rows: rows, Columns: ticketColumns, TimeColumn: "opened", kind: "tickets", seed: seed, row: row, parameters: parameters}
	return table.named()
}
