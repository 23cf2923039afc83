package httpapi

import (
	"bytes"

	"github.com/gamaydb/gamay/engine/output"
)

// chooseEncoder reads how the client wants its rows.
func (r *request) chooseEncoder() output.Encoder {
	// What a browser saves is opened in a spreadsheet. Any other client is a program, which needs the text as it is.
	browsing := string(r.header("Sec-Fetch-Mode")) == "navigate"
	return output.Encoder{
		Format:   parseArg(r, "format", r.acceptedFormat(), "json, csv, jsonl or arrow", output.ParseFormat),
		Lossless: r.flag("lossless", false),
		RawCSV:   r.flag("rawCsv", !browsing),
	}
}

// acceptedFormat returns the format that the header Accept prefers, or else JSON.
func (r *request) acceptedFormat() (best output.Format) {
	header := r.header("Accept")
	if len(header) == 0 || bytes.Equal(header, []byte("*/*")) || bytes.Equal(header, []byte("application/json")) {
		return output.JSON
	}
	var bestWeight float64
	for mediaType, weight := range weighted(header) {
		format, known := output.FormatOf(mediaType)
		if known && weight > bestWeight {
			best, bestWeight = format, weight
		}
	}
	return best
}

// compressFrom returns the length from which a whole answer is compressed. Most clients of Pinot's JSON offer gzip
// unasked, and would get a shorter answer later for it.
func compressFrom(format output.Format) int64 {
	if format == output.JSON {
		return 256 << 10
	}
	return 0
}
