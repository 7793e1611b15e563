#!/bin/sh
# Sends nginx's CMCD log to feedfit every few seconds. Lines wait on disk while feedfit is away, for up to an hour.
#   FEEDFIT_API_KEY=… ship-cmcd.sh /var/log/nginx/cmcd.jsonl /run/nginx.pid http://feedfit:8080
set -u
log=${1:?the log} pid_file=${2:?the file with the process id of nginx} feedfit=${3:?the address of feedfit}
spool=$log.spool
mkdir -p "$spool" || exit

while :; do
  if [ -s "$log" ]; then
    mv "$log" "$spool/$(date +%s).log" && kill -USR1 "$(cat "$pid_file")"
  fi
  sleep 2 # nginx's workers move to the new log meanwhile.
  for whole in "$spool"/*.log; do
    [ -e "$whole" ] && split -C 1M -a 4 "$whole" "${whole%.log}.part-" && rm "$whole"
  done
  for part in "$spool"/*.part-*; do
    [ -e "$part" ] || break
    # The key goes by standard input, since other users can read a command's arguments.
    echo "Authorization: Bearer ${FEEDFIT_API_KEY:-}" |
      curl --silent --show-error --fail --max-time 15 --header @- --data-binary "@$part" --output /dev/null \
        "$feedfit/cmcd" || break
    rm "$part"
  done
  find "$spool" -type f -mmin +60 -delete
done
