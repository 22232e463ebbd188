package cli

type doctorCommands struct{}
