package awsapi

import "context"

// Paginator is the interface that all of the SDK's paginators satisfy.
type Paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// EachPage calls visit with every page, and stops at the first error.
func EachPage[Page, Options any](ctx context.Context, pages Paginator[Page, Options], visit func(Page), options ...func(*Options)) error {
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx, options...)
		if err != nil {
			return err
		}
		visit(page)
	}
	return nil
}

// Collect returns the items of all pages. It returns no items if any page can't be read.
func Collect[Page, Options, Item any](ctx context.Context, pages Paginator[Page, Options], items func(Page) []Item) ([]Item, error) {
	var all []Item
	if err := EachPage(ctx, pages, func(page Page) { all = append(all, items(page)...) }); err != nil {
		return nil, err
	}
	return all, nil
}
