# A web server that says hello. It is Drover's own binary, so there is nothing to install.
#
#   drover dev examples/hello.nomad
#   drover run --var greeting=Howdy --var count=3 examples/hello.nomad

variable "greeting" {
  type    = string
  default = "Hello"
}

variable "count" {
  type    = number
  default = 1
}

job "hello" {
  group "web" {
    count = var.count

    network {
      port "http" {}
    }

    service {
      name     = "hello"
      port     = "http"
      provider = "nomad"

      check {
        type     = "http"
        path     = "/"
        interval = "1s"
        timeout  = "1s"
      }
    }

    update {
      min_healthy_time  = "500ms"
      healthy_deadline  = "20s"
      progress_deadline = "30s"
      auto_revert       = true
    }

    task "server" {
      driver = "raw_exec"

      config {
        command = "drover"
        args    = ["hello", "${NOMAD_ADDR_http}", "${var.greeting} from ${NOMAD_ALLOC_NAME}"]
      }

      resources {
        cpu    = 20
        memory = 16
      }
    }
  }
}
