<?php

namespace ProductMessaging;

use ActionScheduler;

/**
 * Has Action Scheduler run the sender each minute.
 */
final class Schedule {
	private const HOOK = 'product_messaging_send';
	/** WP-Cron starts Action Scheduler each minute. A whole minute after the last run would miss every second start. */
	private const SECONDS = 30;

	public static function register(): void {
		Plugin::on( self::HOOK, array( self::class, 'run' ) );
		// An action that was cancelled or has died comes back, and no buyer's page pays for the check.
		Plugin::on( 'admin_init', array( self::class, 'start' ) );
		Plugin::on( 'action_scheduler_before_process_queue', array( self::class, 'start' ) );
	}

	public static function start(): void {
		if ( ! wp_doing_ajax() && ! as_has_scheduled_action( self::HOOK ) ) {
			as_schedule_recurring_action( time(), self::SECONDS, self::HOOK, array(), 'product-messaging', true );
		}
	}

	public static function stop(): void {
		if ( function_exists( 'as_unschedule_all_actions' ) ) {
			as_unschedule_all_actions( self::HOOK );
		}
	}

	public static function run(): void {
		( new Sender( Connection::stored() ) )->run();

		// Action Scheduler would keep a month of these runs, over 40,000.
		$old_runs = array(
			'hook'     => self::HOOK,
			'status'   => 'complete',
			'date'     => time() - HOUR_IN_SECONDS,
			'per_page' => 20,
		);
		foreach ( as_get_scheduled_actions( $old_runs, 'ids' ) as $id ) {
			ActionScheduler::store()->delete_action( $id );
		}
	}
}
