// Command screenshot runs jrnl on the example, and prints what it shows as an SVG
// picture. Run it from the root of the repository.
package main

import (
	"fmt"
	"html"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

const columns, cellWidth, lineHeight = 96, 8.4, 19

var commands = []string{
	"verify testdata/bank",
	"tail testdata/bank -n 5",
	"fingerprint diff testdata/bank testdata/schemas.yaml",
}

var (
	styledRE = regexp.MustCompile(`\x1b\[(\d+)m(.*?)\x1b\[0m`)
	styles   = map[string]string{
		"1": `font-weight="bold" fill="#fff"`, "2": `fill="#8b949e"`,
		"31": `fill="#ff7b72"`, "32": `fill="#56d364"`, "33": `fill="#e3b341"`, "36": `fill="#56d4dd"`,
	}
)

func main() {
	var screen strings.Builder
	for _, command := range commands {
		cmd := exec.Command("go", append([]string{"run", "./cmd/jrnl", "--color", "always"}, strings.Fields(command+" --format text")...)...)
		cmd.Env = append(os.Environ(), fmt.Sprint("COLUMNS=", columns))
		out, err := cmd.Output()
		if len(out) == 0 { // a report may come with exit 1
			log.Fatal(command, ": ", err)
		}
		fmt.Fprintf(&screen, "\x1b[1m$ jrnl %s\x1b[0m\n%s\n", command, out)
	}
	lines := strings.Split(strings.TrimSpace(screen.String()), "\n")
	fmt.Printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace" font-size="14" fill="#d0d7de">`+"\n",
		columns*cellWidth+36, len(lines)*lineHeight+28)
	fmt.Println(`<rect width="100%" height="100%" rx="8" fill="#161b22"/>`)
	for i, line := range lines {
		spans := styledRE.ReplaceAllStringFunc(html.EscapeString(line), func(styled string) string {
			m := styledRE.FindStringSubmatch(styled)
			return "<tspan " + styles[m[1]] + ">" + m[2] + "</tspan>"
		})
		fmt.Printf(`<text x="16" y="%d" xml:space="preserve">%s</text>`+"\n", 28+i*lineHeight, spans)
	}
	fmt.Println("</svg>")
}
