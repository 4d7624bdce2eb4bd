package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
)

//go:embed report.html
var pageSource string

var page = template.Must(template.New("report").Funcs(template.FuncMap{
	"percent": func(share float64) string { return fmt.Sprintf("%.2f%%", share) },
	"rest":    func(share float64) float64 { return max(100-share, 0) },
}).Parse(pageSource))

// WriteHTML writes the report as one page, which has no script and loads nothing.
func (rep *Report) WriteHTML(w io.Writer) error {
	view := struct {
		Span, Made       string
		Headlines        []headline
		Legend           []part
		Timeline         timeline
		Waits, Attention []bar
		Tables           []table
	}{Span: rep.span(), Made: rep.made.UTC().Format("2 Jan 2006 15:04 UTC")}
	if rep.all.total() > 0 {
		view.Headlines, view.Tables = rep.headlines(), rep.tables()
		view.Legend, view.Timeline, view.Waits, view.Attention = rep.legend(), rep.timeline(), rep.waitChart(), rep.attentionChart()
	}
	return page.Execute(w, view)
}
