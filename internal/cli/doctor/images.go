package doctor

import (
	"fmt"
	"slices"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/imageref"
	"github.com/cutover/cutover/internal/domain/release"
)

// Locate returns a configured repository with its account and region filled in.
func (a Account) Locate(r config.Repository) imageref.Repository {
	located := imageref.Repository{Account: r.Account, Region: r.Region, Name: r.Name}
	if r.Account == "" {
		located.Account, located.Region = a.ID, a.Region
	}
	return located
}

func repositoriesExist(e *evaluation) {
	for _, r := range e.Repositories {
		if exists, ok := need(e, r.Exists); ok && !exists {
			e.report(Failed, fmt.Sprintf("ECR has no repository %s in account %s and region %s.", r.Name, r.Account, r.Region),
				"Create the repository, or correct images in the config.")
		}
	}
	if len(e.Repositories) > 0 {
		e.pass("Each watched repository exists.")
	}
}

func imageContainers(e *evaluation) {
	if len(e.Config.Images) == 0 {
		return
	}
	next := e.nextRevision()
	if next == nil {
		return
	}
	for _, image := range e.Config.Images {
		for _, name := range image.Containers {
			if next.container(name) == nil {
				e.report(Failed, fmt.Sprintf("%s has no container named %s, which is to get the images of %s.", next, name, image.Repository.Name),
					"Correct containers in the config. It has "+next.containerNames()+".")
			}
		}
		repository := e.facts.Account.Locate(image.Repository)
		uses := func(c release.Container) bool { return repository.Holds(imageref.Parse(c.Image)) }
		if len(image.Containers) == 0 && !slices.ContainsFunc(next.Containers, uses) {
			e.report(Failed, fmt.Sprintf("No container of %s uses the repository %s, so a push has nowhere to go.", next, image.Repository),
				"Correct the repository in the config, or name the container that gets the image under containers.")
		}
	}
	e.pass("Each watched repository has a container in %s.", next)
}
