#!/bin/sh
# Installs the programs that the tests run, where it may. Otherwise it names the command, and their tests skip.
missing=
command -v redis-server >/dev/null || command -v valkey-server >/dev/null || missing="$missing redis-server"
command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$missing postgresql"
{ command -v chromium-headless-shell || command -v chromium || command -v chromium-browser || command -v google-chrome; } \
    >/dev/null || missing="$missing chromium-headless-shell"
for name in nginx pgbouncer postfix; do
    PATH=$PATH:/usr/sbin command -v $name >/dev/null || missing="$missing $name"
done
[ -e /usr/lib/dovecot/imap ] || missing="$missing dovecot-imapd"
command -v php >/dev/null || missing="$missing php-cli"
php -m 2>/dev/null | grep -q pdo_sqlite || missing="$missing php-sqlite3"
command -v phpunit >/dev/null || missing="$missing phpunit"
command -v phpcs >/dev/null || missing="$missing php-codesniffer"
[ -e /usr/share/php/GuzzleHttp/autoload.php ] || missing="$missing php-guzzlehttp-guzzle"
[ -e /usr/share/php/Psr/Log/autoload.php ] || missing="$missing php-psr-log"
[ -z "$missing" ] && exit 0

[ "$(id -u)" = 0 ] && sudo= || sudo="sudo -n"
if command -v apt-get >/dev/null && $sudo true 2>/dev/null; then
    echo "Installing$missing"
    $sudo apt-get update -qq
    apt-cache show chromium-headless-shell >/dev/null 2>&1 || missing=$(echo "$missing" | sed s/-headless-shell//)
    # The tests start their own servers. Debian would start each as a service, now and at every boot.
    policy=/usr/sbin/policy-rc.d
    if [ ! -e $policy ]; then
        trap '$sudo rm -f $policy' EXIT
        trap 'exit 1' HUP INT TERM
        printf '#!/bin/sh\nexit 101\n' | $sudo tee $policy >/dev/null && $sudo chmod +x $policy
    fi
    case $missing in *postfix*)
        echo "postfix postfix/main_mailer_type select No configuration" | $sudo debconf-set-selections
    esac
    # Without --no-remove, Postfix would replace the machine's own mail server.
    if $sudo env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends --no-remove $missing >/dev/null; then
        for name in $missing; do
            name=${name%-imapd}
            [ ! -e /etc/init.d/$name ] || $sudo update-rc.d $name disable
        done
        exit 0
    fi
fi
echo "Missing:$missing. Their tests will skip. On Debian, run: sudo apt-get install$missing" >&2
