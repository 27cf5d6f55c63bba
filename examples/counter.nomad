# A web service that counts its visits in a Redis, each in a Docker container.
#
#   drover dev examples/counter.nomad

variable "web_image" {
  default = "busybox:1.37"
}

variable "redis_image" {
  default = "redis:7.2-alpine"
}

job "counter" {
  update {
    min_healthy_time = "1s"
  }

  group "redis" {
    network {
      port "redis" {}
    }

    service {
      name     = "counter-redis"
      port     = "redis"
      provider = "nomad"

      check {
        type     = "tcp"
        interval = "1s"
        timeout  = "1s"
      }
    }

    task "redis" {
      driver = "docker"

      config {
        image        = var.redis_image
        network_mode = "host"
        command      = "redis-server"
        args         = ["--bind", "${NOMAD_IP_redis}", "--port", "${NOMAD_PORT_redis}", "--protected-mode", "no", "--save", ""]
      }
    }
  }

  group "web" {
    network {
      port "http" {}
    }

    service {
      name     = "counter"
      port     = "http"
      provider = "nomad"

      check {
        type     = "tcp"
        interval = "1s"
        timeout  = "1s"
      }
    }

    task "web" {
      driver       = "docker"
      kill_timeout = "1s"

      config {
        image        = var.web_image
        network_mode = "host"
        command      = "httpd"
        args         = ["-f", "-p", "${NOMAD_ADDR_http}", "-h", "/local"]
      }

      # The page is a script, and is written anew whenever Redis moves.
      template {
        destination = "local/cgi-bin/index.cgi"
        perms       = "755"
        change_mode = "noop"
        data        = <<-PAGE
          #!/bin/sh
          printf 'Content-Type: text/plain\r\n\r\n'
          {{ range nomadService "counter-redis" -}}
          printf 'INCR visits\r\nQUIT\r\n' | nc {{ .Address }} {{ .Port }} | tr -d '\r' | sed -n 's/^:/Visit /p'
          {{ else -}}
          echo 'Redis is not up yet'
          {{ end }}
        PAGE
      }
    }
  }
}
