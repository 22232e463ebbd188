package freeze_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/domain/freeze"
)

type failer interface{ Fatal(args ...any) }

func window(t failer, from, to, zone string) freeze.Window {
	w, err := freeze.Parse(from, to, zone)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func at(t failer, text string) time.Time {
	moment, err := time.Parse("2006-01-02 15:04Z07", text)
	if err != nil {
		t.Fatal(err)
	}
	return moment
}

func TestAWindowHoldsFromItsStartUntilItsEnd(t *testing.T) {
	const berlin = "Europe/Berlin"
	for name, c := range map[string]struct{ from, to, zone, start, end string }{
		"daily":             {"9:00", "17:30", berlin, "2026-01-02 09:00+01", "2026-01-02 17:30+01"},
		"past midnight":     {"22:00", "06:00", "UTC", "2026-01-02 22:00Z", "2026-01-03 06:00Z"},
		"until 24:00":       {"22:00", "24:00", "UTC", "2026-01-02 22:00Z", "2026-01-03 00:00Z"},
		"round the week":    {" FRI  17:00", "Monday 08:00", berlin, "2026-01-02 17:00+01", "2026-01-05 08:00+01"},
		"whole days":        {"sat", "sun", "UTC", "2026-01-03 00:00Z", "2026-01-05 00:00Z"},
		"one weekday":       {"thurs", "thu", "UTC", "2026-01-01 00:00Z", "2026-01-02 00:00Z"},
		"nearly a week":     {"fri 17:00", "fri 09:00", "UTC", "2026-01-02 17:00Z", "2026-01-09 09:00Z"},
		"one date":          {"2026-12-24", "2026-12-24", berlin, "2026-12-24 00:00+01", "2026-12-25 00:00+01"},
		"dates with times":  {"2026-12-24T18:00", "2026-12-31 24:00", "UTC", "2026-12-24 18:00Z", "2027-01-01 00:00Z"},
		"for centuries":     {"2026-01-01", "9998-12-31", "UTC", "2026-01-01 00:00Z", "9999-01-01 00:00Z"},
		"a short night":     {"22:00", "06:00", berlin, "2026-03-28 22:00+01", "2026-03-29 06:00+02"},
		"a skipped start":   {"02:30", "06:00", berlin, "2026-03-29 03:00+02", "2026-03-29 06:00+02"},
		"a skipped end":     {"01:00", "02:30", berlin, "2026-03-29 01:00+01", "2026-03-29 03:00+02"},
		"repeated edges":    {"02:15", "02:45", berlin, "2026-10-25 02:15+02", "2026-10-25 02:45+01"},
		"before the repeat": {"01:00", "02:00", berlin, "2026-10-25 01:00+02", "2026-10-25 02:00+02"},
		"no midnight":       {"sun", "sun", "America/Sao_Paulo", "2018-11-04 01:00-02", "2018-11-05 00:00-02"},
	} {
		t.Run(name, func(t *testing.T) {
			windows, start, end := []freeze.Window{{}, window(t, c.from, c.to, c.zone)}, at(t, c.start), at(t, c.end)
			for _, now := range []time.Time{start, end.Add(-1)} {
				if got, index, frozen := freeze.Until(windows, now); !frozen || index != 1 || !got.Equal(end) || got.Location().String() != c.zone {
					t.Errorf("at %v: got %v, %d, %t", now, got, index, frozen)
				}
			}
			for _, now := range []time.Time{start.Add(-1), end} {
				if got, index, frozen := freeze.Until(windows, now); frozen || index != -1 || !got.IsZero() {
					t.Errorf("at %v: got %v, %d, %t", now, got, index, frozen)
				}
			}
		})
	}
}

func TestTheEndFollowsWindowsThatOverlapOrTouch(t *testing.T) {
	end, index, _ := freeze.Until([]freeze.Window{
		window(t, "22:00", "06:00", "UTC"), window(t, "2026-01-05", "2026-01-06", "UTC"), window(t, "sat", "sun", "UTC"),
	}, at(t, "2026-01-03 12:00Z"))
	if index != 2 || !end.Equal(at(t, "2026-01-07 06:00Z")) {
		t.Errorf("got %v by window %d", end, index)
	}
}

func TestAFreezeWithoutEndStillGetsAnAnswer(t *testing.T) {
	now := at(t, "2026-01-03 12:00Z")
	for from, to := range map[string]string{"00:00": "24:00", "mon": "sun", "sun": "sat", "wed 00:00": "tue 24:00"} {
		if end, _, frozen := freeze.Until([]freeze.Window{window(t, from, to, "Europe/Berlin")}, now); !frozen || end.Before(now.AddDate(1, 0, 0)) {
			t.Errorf("%s to %s: got %v, %t", from, to, end, frozen)
		}
	}
}

func TestAWrongWindowNamesItsKeyAndFix(t *testing.T) {
	for _, c := range []struct {
		from, to, zone string
		key            freeze.Key
		want           string
	}{
		{"", "06:00", "UTC", freeze.KeyFrom, "is required"},
		{"fr 17:00", "mon", "UTC", freeze.KeyFrom, "no time, day or date"},
		{"24.12.2026", "2026-12-25", "UTC", freeze.KeyFrom, "2026-12-24"},
		{"2026-02-29", "2026-03-01", "UTC", freeze.KeyFrom, "no date in the calendar"},
		{"2026-12-24T18:00:00Z", "2026-12-25", "UTC", freeze.KeyFrom, "no seconds"},
		{"2026-12-24T", "2026-12-25", "UTC", freeze.KeyFrom, "no valid time"},
		{"22:00", "24:01", "UTC", freeze.KeyTo, "00:00 to 24:00"},
		{"22:00", "6:00 pm", "UTC", freeze.KeyTo, "am, pm"},
		{"fri 17:00", "23:00", "UTC", freeze.KeyTo, "same form"},
		{"09:00", "9:00", "UTC", freeze.KeyTo, "is empty"},
		{"24:00", "00:00", "UTC", freeze.KeyTo, "is empty"},
		{"sat 24:00", "sun 00:00", "UTC", freeze.KeyTo, "is empty"},
		{"2026-12-24 18:00", "2026-12-24T18:00", "UTC", freeze.KeyTo, "is empty"},
		{"2026-12-25", "2026-12-24", "UTC", freeze.KeyTo, "is before from"},
		{"2026-12-24", "2026-01-02", "UTC", freeze.KeyTo, "is before from"},
		{"sat", "sun", "", freeze.KeyTimeZone, "is required"},
		{"sat", "sun", "Local", freeze.KeyTimeZone, "one machine to the next"},
		{"sat", "sun", "localtime", freeze.KeyTimeZone, "not a known zone"},
		{"sat", "sun", "europe/berlin", freeze.KeyTimeZone, "capitals"},
		{"sat", "sun", "+02:00", freeze.KeyTimeZone, "Europe/Berlin"},
	} {
		_, err := freeze.Parse(c.from, c.to, c.zone)
		var wrong *freeze.Error
		if !errors.As(err, &wrong) || len(wrong.Problems) != 1 || wrong.Problems[0].Key != c.key || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("22:00", "24:00", "Europe/Berlin", int32(1774746000))
	f.Add("Friday 17:00", "mon", "UTC", int32(0))
	f.Add("2026-12-24T18:00", "2027-01-01", "Pacific/Apia", int32(1798200000))
	f.Add("a\n", "", "Local", int32(-1))
	f.Fuzz(func(t *testing.T, from, to, zone string, seconds int32) {
		w, err := freeze.Parse(from, to, zone)
		if err != nil {
			var wrong *freeze.Error
			if !errors.As(err, &wrong) || len(wrong.Problems) == 0 {
				t.Fatalf("the error lists no problems: %v", err)
			}
			for _, p := range wrong.Problems {
				if !strings.HasPrefix(p.Message, string(p.Key)+" ") || strings.ContainsAny(p.Message, "\n\r\x1b") {
					t.Fatalf("malformed problem %#v", p)
				}
			}
			return
		}
		windows, now := []freeze.Window{w}, time.Unix(int64(seconds), 0)
		if end, _, frozen := freeze.Until(windows, now); frozen {
			if _, _, still := freeze.Until(windows, end.Add(-1)); !still || !end.After(now) {
				t.Fatalf("at %v, the freeze does not last until %v", now, end)
			}
		}
	})
}
