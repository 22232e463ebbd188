# The installation names no service. Each service registers itself, as examples/registered does.
module "cutover" {
  source = "../../terraform/install"

  network  = var.network
  teams    = var.teams
  carry_on = var.carry_on
}

module "network" {
  source   = "../../terraform/network"
  for_each = var.more_networks

  name            = module.cutover.name
  network         = each.key
  subnets         = each.value.subnets
  security_groups = each.value.security_groups
}
