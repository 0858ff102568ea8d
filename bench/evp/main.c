/* Times a cipher on several peers, in short turns so that all of them meet the same conditions. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "report.h"

#define MAX_SIZE (1 << 30)

static const char usage[] =
    "usage: evp [OPTION...] CIPHER PATTERN SIZE...\n"
    "\n"
    "PATTERN is what one call does:\n"
    "  stream   an update\n"
    "  record   as TLS 1.3: IV, AAD, update, final and tag, on a keyed context\n"
    "  message  key, IV, update, final and tag\n"
    "\n"
    "  -p, --peer PEER   repeat for each; native and auto by default. The first must be\n"
    "                    native: ratios are to its throughput, and output must equal its own.\n"
    "                      native[:LIBCRYPTO]             OpenSSL's default provider\n"
    "                      auto|direct|polled[:MODULE]    ours, with that crossing\n"
    "                      pkcs11:MODULE                  a token; AES-128-ECB only\n"
    "                      kvm-run                        a bare KVM_RUN, and no cipher\n"
    "  -d, --decrypt\n"
    "  -t, --threads N   (1)\n"
    "  -r, --rounds N    turns for each peer (31)\n"
    "  -m, --turn-ms N   the length of a turn (10)\n"
    "      --pause-us N  sleep after each call (0)\n"
    "      --json        print every round, not medians\n";

static unsigned number(const char *text, const char *what, unsigned most)
{
    char *end;
    unsigned long value = strtoul(text, &end, 10);

    if (*end != '\0' || value < 1 || value > most)
        errx(EXIT_FAILURE, "%s is '%s'; give a number from 1 to %u", what, text, most);
    return (unsigned)value;
}

static enum pattern pattern_named(const char *name)
{
    static const char *const names[] = {
        [STREAM] = "stream", [RECORD] = "record", [MESSAGE] = "message"};

    for (enum pattern pattern = STREAM; pattern <= MESSAGE; pattern++) {
        if (strcasecmp(name, names[pattern]) == 0)
            return pattern;
    }
    errx(EXIT_FAILURE, "there is no pattern '%s'; see --help", name);
}

static void add_peer(struct contest *contest, const char *label)
{
    if (contest->peer_count == MAX_PEERS)
        errx(EXIT_FAILURE, "at most %d peers can take part", MAX_PEERS);
    contest->peers[contest->peer_count++] = peer_load(label);
    if (!contest->peers[0].kind->native)
        errx(EXIT_FAILURE, "the first peer must be native");
}

/* Returns whether to print JSON. */
static bool read_options(struct contest *contest, int argc, char **argv)
{
    static const struct option options[] = {
        {"peer", required_argument, NULL, 'p'},
        {"decrypt", no_argument, NULL, 'd'},
        {"threads", required_argument, NULL, 't'},
        {"rounds", required_argument, NULL, 'r'},
        {"turn-ms", required_argument, NULL, 'm'},
        {"pause-us", required_argument, NULL, 'P'},
        {"json", no_argument, NULL, 'J'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    bool json = false;

    for (int option; (option = getopt_long(argc, argv, "p:dt:r:m:h", options, NULL)) != -1;) {
        switch (option) {
        case 'p':
            add_peer(contest, optarg);
            break;
        case 'd':
            contest->job.decrypt = true;
            break;
        case 't':
            contest->plan.threads = number(optarg, "--threads", MAX_THREADS);
            break;
        case 'r':
            contest->round_count = number(optarg, "--rounds", MAX_ROUNDS);
            break;
        case 'm':
            contest->plan.turn_ns = 1e6 * number(optarg, "--turn-ms", 60000);
            break;
        case 'P':
            contest->plan.pause_ns = 1e3 * number(optarg, "--pause-us", 1000000);
            break;
        case 'J':
            json = true;
            break;
        default:
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? EXIT_SUCCESS : EXIT_FAILURE);
        }
    }
    return json;
}

static void hold_rounds(struct contest *contest)
{
    static struct session *sessions[MAX_PEERS][MAX_THREADS];
    const unsigned peers = contest->peer_count, threads = contest->plan.threads;
    struct session *judge = session_open(&contest->peers[0], &contest->job);
    double before, after;

    for (unsigned i = 0; i < peers * threads; i++)
        sessions[i / threads][i % threads] =
            session_open(&contest->peers[i / threads], &contest->job);

    after = core_round_trip_ns();
    for (unsigned i = 0; i < contest->round_count; i++) {
        struct round *round = &contest->rounds[i];

        /* Each round starts with a different peer. */
        for (unsigned place = 0; place < peers; place++) {
            unsigned peer = (i + place) % peers;

            round->turns[peer] = take_turn(&contest->plan, sessions[peer], judge);
        }
        before = after;
        after = core_round_trip_ns();
        round->round_trip_ns = (before + after) / 2;
        round->distance = core_distance(before, after);
    }

    for (unsigned i = 0; i < peers * threads; i++)
        session_close(sessions[i / threads][i % threads]);
    session_close(judge);
}

int main(int argc, char **argv)
{
    static struct contest contest = {.plan = {.threads = 1, .turn_ns = 10e6}, .round_count = 31};
    const bool json = read_options(&contest, argc, argv);

    if (argc - optind < 3) {
        fputs(usage, stderr);
        return EXIT_FAILURE;
    }
    if (contest.peer_count == 0) {
        add_peer(&contest, "native");
        add_peer(&contest, "auto");
    }
    contest.job.cipher = argv[optind++];
    contest.job.pattern = pattern_named(argv[optind++]);

    if (!json)
        report_heading();
    for (; optind < argc; optind++) {
        contest.job.size = number(argv[optind], "a size", MAX_SIZE);
        job_prepare(&contest.job, &contest.peers[0]);
        hold_rounds(&contest);
        job_release(&contest.job);
        (json ? report_json : report_table)(&contest);
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}
