"""Terraform: terraform-ls, which has `terraform` run the installed providers for their schemas."""

from ..lsp.spec import Launch, ServerSpec
from .waiting import refused_until_trusted

TERRAFORM = ServerSpec(
    "terraform",
    {".tf": "terraform", ".tfvars": "terraform-vars"},
    (Launch(("terraform-ls", "serve"), env={"CHECKPOINT_DISABLE": "1"}),),
    install="brew install terraform-ls, or take it from HashiCorp's releases",
    adapt=refused_until_trusted("terraform-provider-*"),
    adapts_to=r"terraform-provider-.*",
    is_tested=False,
    sample={"planted.tf": 'variable "count" {\n'},
)
