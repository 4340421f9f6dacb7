case $(node --version) in v?.* | v1?.* | v2[0-5].*) echo "receiver.mts needs Node.js 26" >&2 && exit 2 ;; esac
export AUDIENCE=https://hooks.example.com/moonitoring DATABASE=check.db
node receiver.mts >handled.txt 2>receiver.log &
trap 'kill $! || cat receiver.log' EXIT
moonitoring-sandbox check "$AUDIENCE" --handled handled.txt
