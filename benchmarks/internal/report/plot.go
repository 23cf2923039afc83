package report

import (
	"fmt"
	"html"
	"math"
	"strings"
	"unicode/utf8"
)

// colours are Okabe and Ito's, which colour-blind readers can tell apart.
var colours = []string{"#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"}

// Lengths in pixels.
const (
	margin      = 16
	letterWidth = 7
	axisWidth   = 560
	headHeight  = 64
	dotSpacing  = 12
	rowPadding  = 10
)

// plot draws each figure as a dot on a logarithmic axis, where equal distances are equal ratios. It returns SVG, or ""
// if there is nothing to draw.
func (t *Table) plot() string {
	least, greatest, labelWidth := math.Inf(1), 0.0, 0
	for _, row := range t.Rows {
		labelWidth = max(labelWidth, textWidth(row.Label))
		for _, figure := range row.Figures[:t.Plotted] {
			if figure.drawable() {
				least, greatest = min(least, float64(figure)), max(greatest, float64(figure))
			}
		}
	}
	if greatest == 0 {
		return ""
	}
	firstPower, lastPower := math.Floor(math.Log10(least)), math.Floor(math.Log10(greatest))+1
	left, rowHeight := labelWidth+2*margin, t.Plotted*dotSpacing+rowPadding
	x := func(value float64) int {
		return left + int(axisWidth*(math.Log10(value)-firstPower)/(lastPower-firstPower))
	}
	bottom := headHeight + len(t.Rows)*rowHeight

	var c canvas
	c.text(margin, 24, `font-size="14" font-weight="bold"`, t.Title)
	legendEnd := margin
	for i, name := range t.Columns[:t.Plotted] {
		c.dot(legendEnd+4, 44, i)
		c.text(legendEnd+14, 48, "", name)
		legendEnd += textWidth(name) + 2*margin
	}
	width := max(left+axisWidth+3*margin, legendEnd, textWidth(t.Title)*5/4+2*margin)
	for i := 0; i < len(t.Rows); i += 2 {
		c.box(0, headHeight+i*rowHeight, width, rowHeight, "#f3f3f3")
	}
	for power := firstPower; power <= lastPower; power++ {
		tick := math.Pow10(int(power))
		c.box(x(tick), headHeight, 1, bottom-headHeight, "#cccccc")
		c.text(x(tick), bottom+margin, `text-anchor="middle"`, fmt.Sprintf("%.*f", max(0, -int(power)), tick))
	}
	for i, row := range t.Rows {
		top := headHeight + i*rowHeight
		c.text(left-margin, top+rowHeight/2+4, `text-anchor="end"`, row.Label)
		for series, figure := range row.Figures[:t.Plotted] {
			if y := top + (rowPadding+dotSpacing)/2 + series*dotSpacing; figure.drawable() {
				c.dot(x(float64(figure)), y, series)
				c.text(x(float64(figure))+8, y+4, `font-size="10"`, figure.String())
			}
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" font-family="sans-serif" font-size="12">
<rect width="%[1]d" height="%[2]d" fill="white"/>
%[3]s</svg>
`, width, bottom+2*margin, c.String())
}

func (f Figure) drawable() bool { return !f.missing() && f > 0 }

func textWidth(text string) int { return letterWidth * utf8.RuneCountInString(text) }

type canvas struct{ strings.Builder }

func (c *canvas) text(x, y int, attributes, text string) {
	fmt.Fprintf(c, "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, attributes, html.EscapeString(text))
}

func (c *canvas) dot(x, y, series int) {
	fmt.Fprintf(c, "<circle cx=\"%d\" cy=\"%d\" r=\"4.5\" fill=\"%s\"/>\n", x, y, colours[series%len(colours)])
}

func (c *canvas) box(x, y, width, height int, colour string) {
	fmt.Fprintf(c, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>\n", x, y, width, height, colour)
}
