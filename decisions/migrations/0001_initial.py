# ruff: noqa: E501
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import decisions.models.fields
import decisions.models.teams


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("public_id", models.CharField(editable=False, max_length=12, unique=True, verbose_name="id")),
                ("digest", models.CharField(editable=False, max_length=64)),
                (
                    "name",
                    models.CharField(
                        help_text="What will use this key.",
                        max_length=80,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f-\\x9f\\u2028\\u2029]",
                                "Use one line of plain text.",
                                inverse_match=True,
                            )
                        ],
                    ),
                ),
                (
                    "shape",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "The server's default"),
                            ("full", "Full"),
                            ("strict", "Strict"),
                            ("strict_jev", "Strict, with Jev's confidence"),
                        ],
                        default="",
                        help_text="The strict shapes hold only Jev's fields, so their callers cannot see abstentions.",
                        max_length=16,
                        verbose_name="response shape",
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("expires", models.DateTimeField(blank=True, help_text="Blank for never.", null=True)),
                ("revoked", models.DateTimeField(editable=False, null=True)),
                ("last_used", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "verbose_name": "API key",
                "ordering": ["-created"],
            },
        ),
        migrations.CreateModel(
            name="AskedQuestion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                ("name", models.CharField(help_text="The id under which it was first asked.", max_length=80)),
                ("content", decisions.models.fields.JsonTextField()),
                ("created", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "verbose_name": "question",
            },
        ),
        migrations.CreateModel(
            name="FirstKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("issued", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="QuestionSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                ("questions", decisions.models.fields.JsonTextField()),
                ("created", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="SetMember",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveSmallIntegerField()),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="places",
                        to="decisions.askedquestion",
                    ),
                ),
                (
                    "question_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="members", to="decisions.questionset"
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        max_length=80,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f-\\x9f\\u2028\\u2029]",
                                "Use one line of plain text.",
                                inverse_match=True,
                            )
                        ],
                    ),
                ),
                (
                    "built_in",
                    models.CharField(
                        blank=True,
                        choices=[("anonymous", "Calls without a key"), ("shared-key", "Calls with LAYA_API_KEY")],
                        editable=False,
                        max_length=16,
                    ),
                ),
                ("enabled", models.BooleanField(default=True, help_text="A disabled team's calls are refused.")),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "requests_per_minute",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Blank for no limit.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                (
                    "tokens_per_day",
                    models.PositiveBigIntegerField(
                        blank=True,
                        help_text="The day starts at midnight UTC. Blank for no limit.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="input tokens per day",
                    ),
                ),
                (
                    "max_in_flight",
                    models.PositiveIntegerField(
                        blank=True,
                        default=decisions.models.teams.default_in_flight,
                        help_text="The most at once on each server. Blank for no limit.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="requests in flight",
                    ),
                ),
                (
                    "min_confidence",
                    models.FloatField(
                        blank=True,
                        help_text="From 0 to 1, for requests that send none. Less confident answers are marked as abstained.",
                        null=True,
                        validators=[decisions.models.teams.validate_fraction],
                        verbose_name="default min_confidence",
                    ),
                ),
                (
                    "sample_rate",
                    models.FloatField(
                        blank=True,
                        help_text="The share of decisions stored at random, from 0 (none) to 1 (all). Blank for the server's default.",
                        null=True,
                        validators=[decisions.models.teams.validate_fraction],
                    ),
                ),
                (
                    "abstention_rate",
                    models.FloatField(
                        default=1.0,
                        help_text="For decisions with an abstention that the random sample missed, from 0 (none) to 1 (all).",
                        validators=[decisions.models.teams.validate_fraction],
                        verbose_name="share of abstentions stored",
                    ),
                ),
                (
                    "text_mode",
                    models.CharField(
                        choices=[("masked", "Masked"), ("full", "In full"), ("none", "Not at all")],
                        default="masked",
                        help_text="Masking replaces e-mail addresses, phone, card and bank numbers and API secrets. It leaves names and postal addresses.",
                        max_length=8,
                        verbose_name="store text",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("built_in", ""), _negated=True),
                        fields=("built_in",),
                        name="one_of_each_built_in",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Record",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("request_id", models.CharField(db_index=True, max_length=80)),
                ("position", models.PositiveSmallIntegerField(default=0, help_text="The state's index in its batch.")),
                ("sampled", models.BooleanField(default=False, verbose_name="in the random sample")),
                (
                    "sample_rate",
                    models.FloatField(default=0.0, help_text="The chance that it had of being in the random sample."),
                ),
                ("imported", models.BooleanField(default=False)),
                (
                    "reviewed",
                    models.BooleanField(
                        default=False, help_text="An answer has been reviewed, so nothing of it expires."
                    ),
                ),
                ("checkpoint", models.CharField(max_length=64)),
                (
                    "fallback_from",
                    models.CharField(blank=True, help_text="The checkpoint that was unavailable.", max_length=64),
                ),
                ("revision", models.CharField(blank=True, max_length=128)),
                ("precision", models.CharField(blank=True, max_length=16)),
                ("language", models.CharField(blank=True, max_length=16)),
                (
                    "gate",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "No threshold"),
                            ("passed", "Passed"),
                            ("unevaluated", "Unevaluated"),
                            ("abstained", "Abstained"),
                        ],
                        help_text="Its answers' worst.",
                        max_length=12,
                        verbose_name="outcome",
                    ),
                ),
                ("confidence", models.FloatField(help_text="Its answers' lowest.", null=True)),
                ("truncated", models.BooleanField(default=False)),
                ("read_start", models.PositiveIntegerField(null=True)),
                ("read_end", models.PositiveIntegerField(null=True)),
                ("inference_ms", models.FloatField(default=0.0)),
                ("queue_ms", models.FloatField(default=0.0)),
                ("total_ms", models.FloatField(default=0.0)),
                (
                    "text",
                    models.CharField(
                        choices=[
                            ("full", "As sent"),
                            ("masked", "Changed by masking"),
                            ("none", "Not stored"),
                            ("expired", "Expired"),
                        ],
                        default="full",
                        max_length=8,
                    ),
                ),
                ("controls", decisions.models.fields.JsonTextField(default=dict)),
                ("routing", decisions.models.fields.JsonTextField(default=dict)),
                ("usage", decisions.models.fields.JsonTextField(default=dict)),
                ("state", decisions.models.fields.JsonTextField(null=True)),
                ("search_text", models.TextField(blank=True)),
                (
                    "key",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="records",
                        to="decisions.apikey",
                    ),
                ),
                (
                    "question_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="records",
                        to="decisions.questionset",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="records",
                        to="decisions.team",
                    ),
                ),
            ],
            options={
                "ordering": ["-created", "-id"],
            },
        ),
        migrations.AddField(
            model_name="questionset",
            name="team",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="question_sets",
                to="decisions.team",
            ),
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField(help_text="Counted for each question.")),
                ("name", models.CharField(max_length=100)),
                ("active", models.BooleanField(default=True)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("checkpoint", models.CharField(max_length=64)),
                ("revision", models.CharField(max_length=128)),
                ("precision", models.CharField(max_length=16)),
                ("temperature", models.FloatField(help_text="None for answers by elimination.", null=True)),
                ("threshold", models.FloatField()),
                ("target", models.FloatField(help_text="The most error among the answers that pass.")),
                ("tested", models.PositiveIntegerField(help_text="The reviews on which the threshold was tested.")),
                ("passed", models.PositiveIntegerField(help_text="Those that passed it.")),
                ("wrong", models.PositiveIntegerField(help_text="Those that passed it and were wrong.")),
                (
                    "question",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="policies",
                        to="decisions.askedquestion",
                    ),
                ),
                (
                    "replaces",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="decisions.policy"
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="policies", to="decisions.team"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "policies",
                "ordering": ["question_id", "-version"],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[("lead", "Team lead"), ("reviewer", "Reviewer")], default="reviewer", max_length=8
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="memberships", to="decisions.team"
                    ),
                ),
            ],
            options={
                "verbose_name": "role",
            },
        ),
        migrations.CreateModel(
            name="HourlyUsage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("hour", models.DateTimeField()),
                (
                    "key",
                    models.CharField(
                        blank=True, help_text="The key's public id. Blank for calls without one.", max_length=12
                    ),
                ),
                (
                    "checkpoint",
                    models.CharField(blank=True, help_text="Blank for requests that got no answer.", max_length=64),
                ),
                ("requests", models.BigIntegerField(default=0, help_text="Answered or not.")),
                ("errors", models.BigIntegerField(default=0, help_text="Requests that were refused or failed.")),
                ("states", models.BigIntegerField(default=0)),
                ("answers", models.BigIntegerField(default=0)),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("abstentions", models.BigIntegerField(default=0, help_text="Answers that abstained.")),
                ("truncations", models.BigIntegerField(default=0, help_text="States that were cut.")),
                (
                    "lost_records",
                    models.BigIntegerField(default=0, help_text="Records that were due and could not be stored."),
                ),
                ("ms_5", models.BigIntegerField(default=0)),
                ("ms_10", models.BigIntegerField(default=0)),
                ("ms_25", models.BigIntegerField(default=0)),
                ("ms_50", models.BigIntegerField(default=0)),
                ("ms_100", models.BigIntegerField(default=0)),
                ("ms_250", models.BigIntegerField(default=0)),
                ("ms_500", models.BigIntegerField(default=0)),
                ("ms_1000", models.BigIntegerField(default=0)),
                ("ms_2500", models.BigIntegerField(default=0)),
                ("ms_5000", models.BigIntegerField(default=0)),
                ("ms_10000", models.BigIntegerField(default=0)),
                ("ms_more", models.BigIntegerField(default=0)),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="usage",
                        to="decisions.team",
                    ),
                ),
            ],
            options={
                "verbose_name": "usage",
                "verbose_name_plural": "usage",
            },
        ),
        migrations.CreateModel(
            name="FailedRequest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("request_id", models.CharField(db_index=True, max_length=80)),
                ("route", models.CharField(max_length=80)),
                ("status", models.PositiveSmallIntegerField()),
                ("reason", models.CharField(max_length=400)),
                ("total_ms", models.FloatField(default=0.0)),
                (
                    "key",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="failures",
                        to="decisions.apikey",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="failures",
                        to="decisions.team",
                    ),
                ),
            ],
            options={
                "ordering": ["-created", "-id"],
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "created",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now, verbose_name="time"),
                ),
                ("actor", models.CharField(blank=True, max_length=200)),
                ("address", models.CharField(blank=True, max_length=64)),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("created", "Created"),
                            ("changed", "Changed"),
                            ("deleted", "Deleted"),
                            ("revoked", "Revoked"),
                            ("applied", "Applied"),
                            ("undone", "Undone"),
                            ("imported", "Imported"),
                            ("exported", "Exported"),
                            ("erased", "Erased"),
                            ("signed_in", "Signed in"),
                            ("signed_out", "Signed out"),
                            ("sign_in_failed", "Sign-in failed"),
                            ("locked_out", "Locked out"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "kind",
                    models.CharField(blank=True, help_text="The subject's model, such as `apikey`.", max_length=40),
                ),
                ("subject_id", models.CharField(blank=True, max_length=40)),
                ("subject", models.CharField(blank=True, max_length=300)),
                (
                    "changes",
                    decisions.models.fields.JsonTextField(
                        default=dict, help_text="Each field's value before and after."
                    ),
                ),
                ("details", decisions.models.fields.JsonTextField(default=dict)),
                (
                    "team",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="audit_entries",
                        to="decisions.team",
                    ),
                ),
            ],
            options={
                "verbose_name": "audit entry",
                "verbose_name_plural": "audit log",
                "ordering": ["-created", "-id"],
            },
        ),
        migrations.AddField(
            model_name="askedquestion",
            name="team",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="questions",
                to="decisions.team",
            ),
        ),
        migrations.AddField(
            model_name="apikey",
            name="team",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="keys", to="decisions.team"
            ),
        ),
        migrations.CreateModel(
            name="SeenRoute",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("checkpoint", models.CharField(max_length=64)),
                ("language", models.CharField(blank=True, max_length=16)),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="decisions.team",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("team", "checkpoint", "language"), name="route_seen_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="RecordedAnswer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveSmallIntegerField(help_text="The question's index in its request.")),
                ("logits", decisions.models.fields.JsonTextField()),
                ("temperature", models.FloatField()),
                ("act_probability", models.FloatField()),
                ("tournament", decisions.models.fields.JsonTextField(null=True)),
                ("threshold", models.FloatField(null=True)),
                (
                    "policy",
                    models.CharField(
                        blank=True, help_text="The name of the question's policy at the time.", max_length=100
                    ),
                ),
                (
                    "uncovered",
                    models.BooleanField(
                        default=False, help_text="It abstained because that policy was for other weights."
                    ),
                ),
                ("winner", models.PositiveSmallIntegerField(help_text="The index of the model's option.")),
                ("confidence", models.FloatField()),
                (
                    "gate",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "No threshold"),
                            ("passed", "Passed"),
                            ("unevaluated", "Unevaluated"),
                            ("abstained", "Abstained"),
                        ],
                        max_length=12,
                        verbose_name="outcome",
                    ),
                ),
                ("queued", models.BooleanField(default=False)),
                (
                    "rank",
                    models.FloatField(
                        help_text="Its random place in the queue: below 1 for the random sample.", null=True
                    ),
                ),
                ("claimed_until", models.DateTimeField(null=True)),
                ("expected", models.PositiveSmallIntegerField(help_text="The index of the right option.", null=True)),
                ("skipped", models.BooleanField(default=False)),
                ("wrong_checkpoint", models.BooleanField(default=False)),
                ("note", models.TextField(blank=True)),
                ("reviewed_at", models.DateTimeField(null=True)),
                (
                    "claimed_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="answers",
                        to="decisions.askedquestion",
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="answers", to="decisions.record"
                    ),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="decisions.team",
                    ),
                ),
            ],
            options={
                "verbose_name": "answer",
                "ordering": ["record_id", "position"],
                "indexes": [
                    models.Index(
                        condition=models.Q(("queued", True)), fields=["team", "rank", "question"], name="answer_queue"
                    ),
                    models.Index(
                        condition=models.Q(("expected__isnull", False)), fields=["question"], name="answer_verdicts"
                    ),
                    models.Index(condition=models.Q(("uncovered", True)), fields=["question"], name="answer_uncovered"),
                    models.Index(
                        condition=models.Q(("claimed_by__isnull", False)), fields=["claimed_by"], name="answer_claims"
                    ),
                    models.Index(
                        condition=models.Q(("reviewer__isnull", False)),
                        fields=["reviewer", "reviewed_at"],
                        name="answer_reviews",
                    ),
                ],
            },
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                fields=[
                    "created",
                    "id",
                    "team",
                    "checkpoint",
                    "language",
                    "gate",
                    "confidence",
                    "truncated",
                    "sampled",
                    "reviewed",
                ],
                name="record_list",
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                fields=[
                    "question_set",
                    "created",
                    "id",
                    "team",
                    "checkpoint",
                    "language",
                    "gate",
                    "confidence",
                    "truncated",
                    "sampled",
                    "reviewed",
                ],
                name="record_list_by_questions",
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("reviewed", False), ("state__isnull", False)),
                fields=["created"],
                name="record_text_age",
            ),
        ),
        migrations.AddConstraint(
            model_name="questionset",
            constraint=models.UniqueConstraint(fields=("team", "digest"), name="question_set_once_per_team"),
        ),
        migrations.AddConstraint(
            model_name="policy",
            constraint=models.UniqueConstraint(fields=("question", "version"), name="policy_version_once"),
        ),
        migrations.AddConstraint(
            model_name="policy",
            constraint=models.UniqueConstraint(
                condition=models.Q(("active", True)),
                fields=("question", "checkpoint", "revision", "precision"),
                name="one_policy_for_weights",
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("user", "team"), name="one_role_in_a_team"),
        ),
        migrations.AddIndex(
            model_name="hourlyusage",
            index=models.Index(fields=["hour"], name="usage_hour"),
        ),
        migrations.AddConstraint(
            model_name="hourlyusage",
            constraint=models.UniqueConstraint(fields=("team", "hour", "key", "checkpoint"), name="usage_once"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["kind", "subject_id"], name="audit_subject"),
        ),
        migrations.AddConstraint(
            model_name="askedquestion",
            constraint=models.UniqueConstraint(fields=("team", "digest"), name="question_once_per_team"),
        ),
    ]
