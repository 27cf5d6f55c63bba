# Three web servers. A new release starts as one canary beside them, and waits for your word.
#
#   drover run examples/canary.nomad
#   drover run --var release=2 examples/canary.nomad
#   drover promote canary            # or go back: drover deployment fail canary

variable "release" {
  type    = string
  default = "1"
}

job "canary" {
  group "web" {
    count = 3

    network {
      port "http" {}
    }

    service {
      name        = "canary"
      port        = "http"
      provider    = "nomad"
      tags        = ["live"]
      canary_tags = ["canary"]

      check {
        type     = "http"
        path     = "/"
        interval = "1s"
        timeout  = "1s"
      }
    }

    update {
      canary            = 1
      max_parallel      = 1
      min_healthy_time  = "1s"
      healthy_deadline  = "20s"
      progress_deadline = "30s"
      auto_revert       = true
    }

    task "server" {
      driver = "raw_exec"

      config {
        command = "drover"
        args    = ["hello", "${NOMAD_ADDR_http}", "Release ${var.release} from ${NOMAD_ALLOC_NAME}"]
      }

      resources {
        cpu    = 20
        memory = 16
      }
    }
  }
}
