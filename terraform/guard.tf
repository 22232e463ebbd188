# The guard's two halves are two instances of one module. The routes depend on the admit half, and the
# settle half on the routes. OpenTofu counts an ephemeral resource as a pending change, which would
# defer the settle half in every plan, but it ignores changes in other instances of the same module.
module "guard" {
  source   = "./guard"
  for_each = toset(var.guard ? ["admit", "settle"] : [])

  admit  = each.key == "admit"
  settle = each.key == "settle" && length(var.routes) > 0

  guards = var.deployment_controller == "ECS" ? "service" : "routes"

  function_name = local.guard_function
  service       = var.service
  plan          = local.refreshed.plan
  lease_minutes = var.lease_minutes
  routes        = var.routes
  settled_input = local.settled_input
  planned = {
    status                   = local.status
    production_forward       = local.item.production_forward.S
    test_forward             = local.item.test_forward.S
    service_target_group_arn = local.item.service_target_group_arn.S
    tasks_target_group_arn   = local.recorded_tasks_group
    task_definition_arn      = local.item.task_definition_arn.S
    launch_template_version  = ""
  }
}

locals {
  # Depending on the whole module would be a cycle.
  admitted = var.guard ? module.guard["admit"].admitted : true

  settled_input = var.guard ? jsonencode({ op = "settled", service = var.service, plan = local.refreshed.plan }) : null
}
