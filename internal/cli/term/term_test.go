package term

import (
	"strings"
	"testing"
)

func drawn(screen Screen, draw func(*Screen)) string { return screen.Render(draw) }

func TestAParagraphWrapsUnderItsIndentAndKeepsLongWordsWhole(t *testing.T) {
	arn := strings.Repeat("x", 40)
	got := drawn(Screen{Width: 30}, func(s *Screen) { s.Labeled(Dim.Of("Next"), 6, Plain.Of("point the listener's rule at "+arn+" now")) })
	if want := "Next  point the listener's\n      rule at\n      " + arn + "\n      now\n"; got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestAPipeGetsNoColourAndNoWrapping(t *testing.T) {
	var out strings.Builder
	long := strings.Repeat("word ", 50) + "end"
	New(&out).Paragraph(Bad.Of(long))
	if out.String() != long+"\n" {
		t.Errorf("got %q", &out)
	}
}

func TestStoredTextCannotDriveTheTerminal(t *testing.T) {
	hostile := Plain.Of("a\x1b[2J\r\nb")
	got := drawn(Screen{Width: 80}, func(s *Screen) {
		s.Line(hostile)
		s.Labeled(hostile, 2, hostile)
		s.Table([]string{"A"}, [][]Text{{hostile}})
	})
	if strings.ContainsAny(got, "\x1b\r") || strings.Count(got, "\n") != 4 {
		t.Errorf("got %q", got)
	}
}

func TestATableFitsByCuttingItsWidestColumn(t *testing.T) {
	got := drawn(Screen{Width: 30, Color: true}, func(s *Screen) {
		s.Table([]string{"A", "B", "C"}, [][]Text{{Plain.Of("名前"), Good.Of("ok"), Plain.Of(strings.Repeat("z", 50))}})
	})
	if want := "名前  \x1b[32mok\x1b[0m  " + strings.Repeat("z", 19) + "…\n"; !strings.HasSuffix(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestARepaintNeverScrolls(t *testing.T) {
	got := drawn(Screen{Width: 80, Height: 10}, func(s *Screen) { s.Repaint(strings.Repeat("row\n", 40), "footer") })
	if strings.Count(got, "\n") != 9 || !strings.Contains(got, "and 34 more lines") || !strings.Contains(got, "footer") {
		t.Errorf("got %q", got)
	}
}
