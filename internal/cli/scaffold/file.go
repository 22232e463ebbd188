package scaffold

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/config/yamlfile"
)

const heading = `# What cutover deploys. After an edit, run cutover validate and deploy the stack.
# cutover schema lets an editor complete and explain the keys.

`

// File is a config that services can be added to.
type File struct {
	// Config is what it holds now.
	Config *config.Config

	name string
	// These say which keys its defaults have.
	defaultChecks, defaultCodeDeploy bool
	// layout is nil where nothing can be added, and obstacle then says why.
	layout   *layout
	obstacle error
}

// Open reads a config, which need not have services yet. No data is a new file. Any error is a *config.Error.
func Open(name string, data []byte) (*File, error) {
	if len(data) == 0 {
		data = []byte(heading)
	}
	root := yamlfile.Read(data, yamlfile.Limits{Bytes: 2 << 20}).Root
	f := &File{name: name, defaultChecks: root.Get("defaults").Get("checks") != nil, defaultCodeDeploy: root.Get("defaults").Get("codedeploy") != nil}
	f.layout, f.obstacle = layoutOf(string(data), root)
	if f.layout != nil && f.layout.empty {
		data = []byte(f.layout.insert(nil, []line{{0, "{}"}}))
	}
	var err error
	f.Config, err = config.Parse(name, data)
	return f, err
}

// Addition is the lines that the plan adds, for a person to put in.
func (p *Proposal) Addition() string {
	return plainStyle.render(slices.Concat(p.top, []line{{0, "services:"}}, deeper(p.services())))
}

func (p *Proposal) services() []line {
	var lines []line
	for i, e := range p.Added {
		if i > 0 {
			lines = append(lines, line{})
		}
		lines = append(lines, e.lines...)
	}
	return lines
}

// Apply returns the file with the plan's lines in it, and every byte that it had. It fails unless the
// result loads, with all else meaning what it did.
func (p *Proposal) Apply() ([]byte, error) {
	if p.file.layout == nil {
		return nil, p.file.obstacle
	}
	data := []byte(p.file.layout.insert(p.top, p.services()))
	got, err := config.Parse(p.file.name, data)
	if wrong, ok := errors.AsType[*config.Error](err); ok {
		return nil, fmt.Errorf("it would no longer load (%s)", wrong.Problems[0].Message)
	}
	want := p.want
	want.Services = maps.Clone(want.Services)
	for _, e := range p.Added {
		added := got.Services[e.Name]
		if added.Mode != config.ModeObserve || added.ECS != e.ECS || !e.is(added) || !reflect.DeepEqual(added.CodeDeploy, e.CodeDeploy) {
			return nil, fmt.Errorf("it would not hold %s as written", e.Name)
		}
		want.Services[e.Name] = added
	}
	if !reflect.DeepEqual(got, &want) {
		return nil, errors.New("new lines would change the meaning of those before them")
	}
	return data, nil
}
